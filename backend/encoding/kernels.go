package encoding

import "math"

// The plain Go twins of the kernels in kernels_amd64.s.

// scaleStepsGo replaces each number of steps, which is below 2^52, by the bits of (base + steps*step) / divisor.
func scaleStepsGo(steps []uint64, base, step, divisor float64) {
	for i, n := range steps {
		steps[i] = math.Float64bits((base + float64(int64(n))*step) / divisor)
	}
}

// rebaseGo adds base to each code but 0, and gives the greatest code from before.
func rebaseGo(codes []uint32, base uint32) (greatest uint32) {
	for i, code := range codes {
		greatest = max(greatest, code)
		codes[i] = code + min(code, 1)*base
	}
	return greatest
}
