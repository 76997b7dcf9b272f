package kernel

import "math/bits"

// The functions that keep rows take lists of the same length, and write to out those rows that pass.
// out has room for all, and may be where rows lie if it begins no later.

// packings has, for each byte, the positions of its bits that are set.
var packings = func() (table [256][8]uint8) {
	for mask := range table {
		for i, left := 0, uint8(mask); left != 0; i, left = i+1, left&(left-1) {
			table[mask][i] = uint8(bits.TrailingZeros8(left))
		}
	}
	return table
}()

// CodeSet is a set of codes that are all alike but for the SetSpan from First on.
type CodeSet struct {
	First uint32
	bits  [8]uint32 // by distance from First; the last stands for all other codes
}

// SetSpan is how many successive codes a CodeSet tells apart.
const SetSpan = 255

// Add adds a code within the span.
func (s *CodeSet) Add(code uint32) { s.bits[(code-s.First)/32] |= 1 << ((code - s.First) % 32) }

// Complement gives the set of all other codes.
func (s CodeSet) Complement() CodeSet {
	for i := range s.bits {
		s.bits[i] = ^s.bits[i]
	}
	return s
}

// KeepCodes keeps the rows whose code is in a set.
func KeepCodes(out, rows, codes []uint32, set *CodeSet) []uint32 {
	out, codes = out[:len(rows)], codes[:len(rows)]
	n, kept := vectorized(len(rows)), 0
	if n > 0 {
		kept = keepCodes(rows[:n], &out[0], &packings[0][0], &codes[0], set.First, &set.bits[0])
	}
	for i := n; i < len(rows); i++ {
		at := min(codes[i]-set.First, SetSpan)
		out[kept] = rows[i]
		kept += int(set.bits[at/32] >> (at % 32) & 1)
	}
	return out[:kept]
}

// Range is the numbers whose rank is from First to First+Width. A rank is a number's bits, with those of Flip flipped if it is negative.
type Range struct {
	First, Width, Flip uint64
	// Negate is 1 if the rows are wanted that have no number in the range, and else 0.
	Negate uint32
}

// KeepRange keeps the rows whose number is in a range. present is 1 for each row that has a number, and else 0.
func KeepRange(out, rows []uint32, numbers []uint64, present []uint32, r Range) []uint32 {
	out, numbers, present = out[:len(rows)], numbers[:len(rows)], present[:len(rows)]
	n, kept := vectorized(len(rows)), 0
	if n > 0 {
		kept = keepRange(rows[:n], &out[0], &packings[0][0], &numbers[0], &present[0], r.First^1<<63, r.Width^1<<63, r.Flip, 0xff*r.Negate)
	}
	for i := n; i < len(rows); i++ {
		rank := numbers[i] ^ uint64(int64(numbers[i])>>63)&r.Flip
		_, outside := bits.Sub64(r.Width, rank-r.First, 0)
		out[kept] = rows[i]
		kept += int(present[i]&^uint32(outside) ^ r.Negate)
	}
	return out[:kept]
}
