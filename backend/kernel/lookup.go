package kernel

import (
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"
)

// LookUp gives the table's item for each index, in out, which may be the indexes themselves.
func LookUp[T ~uint32 | ~uint64 | ~float64](table []T, indexes []uint32, out []T) []T {
	out = out[:len(indexes)]
	i := 0
	if n := vectorized(len(indexes)); n > 0 && len(table) <= 8 {
		lookUpInRegisters(table, indexes[:n], out)
		i = n
	}
	// A load waits for the stores before it on many machines, so loops like this one load several items first.
	for ; i+4 <= len(indexes); i += 4 {
		at, to := (*[4]uint32)(indexes[i:]), (*[4]T)(out[i:])
		a, b, c, d := table[at[0]], table[at[1]], table[at[2]], table[at[3]]
		to[0], to[1], to[2], to[3] = a, b, c, d
	}
	for ; i < len(indexes); i++ {
		out[i] = table[indexes[i]]
	}
	return out
}

func lookUpInRegisters[T any](table []T, indexes []uint32, out []T) {
	var halves [16]uint32 // the low half of each item, and then the high half
	words, to := unsafecast.Slice[uint32](table), &unsafecast.Slice[uint32](out)[0]
	if unsafe.Sizeof(table[0]) == 4 {
		copy(halves[:], words)
		lookUp32(indexes, to, &halves[0])
		return
	}
	for i, word := range words {
		halves[i%2*8+i/2] = word
	}
	lookUp64(indexes, to, &halves[0])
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
