package kernel

// Summarize adds the value of each of some ascending rows to the cell at that row's index. A cell is width floats:
// the sum and the count, and if width is 4 also the least value and the greatest. No value is NaN.
func Summarize(cells []float64, width int, rows, indexes []uint32, values []float64) {
	n := vectorized(len(rows))
	if n > 0 {
		// The kernels check no bounds.
		reach := int(rows[n-1]) + 1
		_ = values[reach-1]
		_ = cells[width*int(max(greatest(indexes[:reach&^7]), greatest(indexes[reach-8:reach])))+width-1]
		if width == 2 {
			summarize2(rows[:n], &cells[0], &indexes[0], &values[0])
		} else {
			summarize4(rows[:n], &cells[0], &indexes[0], &values[0])
		}
	}
	for _, row := range rows[n:] {
		cell, v := cells[width*int(indexes[row]):][:width], values[row]
		if cell[0], cell[1] = cell[0]+v, cell[1]+1; width == 2 {
			continue
		}
		if v < cell[2] {
			cell[2] = v
		}
		if v > cell[3] {
			cell[3] = v
		}
	}
}

// Count adds 1 to the count at each index.
func Count(counts []int64, indexes []uint32) {
	for ; len(indexes) >= 4; indexes = indexes[4:] {
		a, b, c, d := &counts[indexes[0]], &counts[indexes[1]], &counts[indexes[2]], &counts[indexes[3]]
		*a++
		*b++
		*c++
		*d++
	}
	for _, index := range indexes {
		counts[index]++
	}
}

// Mark sets the byte at each index to 1.
func Mark(marks []byte, indexes []uint32) {
	for ; len(indexes) >= 4; indexes = indexes[4:] {
		a, b, c, d := indexes[0], indexes[1], indexes[2], indexes[3]
		marks[a], marks[b], marks[c], marks[d] = 1, 1, 1, 1
	}
	for _, index := range indexes {
		marks[index] = 1
	}
}
