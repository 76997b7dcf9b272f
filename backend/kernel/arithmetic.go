package kernel

// AddScaled adds to each sum its code times stride.
func AddScaled(sums, codes []uint32, stride uint32) {
	sums = sums[:len(codes)]
	n := vectorized(len(codes))
	if n > 0 {
		addScaled(codes[:n], &sums[0], stride)
	}
	for i := n; i < len(codes); i++ {
		sums[i] += codes[i] * stride
	}
}

// Sum adds values in an order of its own.
func Sum(values []float64) (total float64) {
	n := vectorized(len(values))
	if n > 0 {
		total = sum(values[:n])
	}
	var a, b, c, d float64 // four lanes, so that one addition need not wait for the last
	for values = values[n:]; len(values) >= 4; values = values[4:] {
		a, b, c, d = a+values[0], b+values[1], c+values[2], d+values[3]
	}
	for _, v := range values {
		total += v
	}
	return total + a + b + c + d
}

// Bounds gives the least and the greatest of one or more values, of which none is NaN.
func Bounds(values []float64) (least, greatest float64) {
	least, greatest = values[0], values[0]
	n := vectorized(len(values))
	if n > 0 {
		least, greatest = bounds(values[:n])
	}
	for _, v := range values[n:] {
		if v < least { // min and max of floats are slow for the sake of NaN
			least = v
		}
		if v > greatest {
			greatest = v
		}
	}
	return least, greatest
}

// Classify gives each value that is below a cut 1, at it 2, and above it 3. NaN gets 1.
func Classify(out []uint32, values []float64, cut float64) {
	out = out[:len(values)]
	n := vectorized(len(values))
	if n > 0 {
		classify(values[:n], &out[0], cut)
	}
	for i := n; i < len(values); i++ {
		class := uint32(1)
		if values[i] >= cut {
			class = 2
		}
		if values[i] > cut {
			class = 3
		}
		out[i] = class
	}
}
