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
