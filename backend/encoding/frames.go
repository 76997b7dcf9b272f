package encoding

import (
	"math/bits"
	"slices"
)

// FrameLength is how many values share a base in a framed list. Times of arrival, and codes that are given in order of
// arrival such as those of trace ids, drift upwards through a block, and lie far closer together within a frame.
const FrameLength = 64

// Range bounds values other than 0. Base is one less than the least.
type Range[T Unsigned] struct{ Base, Greatest T }

// RangeOf bounds values. If all are 0, so is the range.
func RangeOf[T Unsigned](values []T) Range[T] {
	base, greatest := ^T(0), T(0)
	for _, v := range values {
		base, greatest = min(base, v-1), max(greatest, v)
	}
	return Range[T]{min(base, greatest), greatest}
}

// Width is the bits that each value takes above the base.
func (r Range[T]) Width() int { return bits.Len64(uint64(r.Greatest - r.Base)) }

// appendDistances appends values as a packed list or in frames, and reports which. It overwrites values.
func appendDistances[T Unsigned](dst []byte, values []T) (_ []byte, isFramed bool) {
	framed := frame(values)
	// Frames take a little longer to read, so they must save an eighth.
	if packed := AppendPacked(dst, values); framed == nil || len(framed) > (len(packed)-len(dst))*7/8 {
		return packed, false
	}
	return append(dst, framed...), true
}

// frame gives each frame's base and then each value's distance above it, with 0 staying 0.
// It gives nil if a sample shows that the values are mostly 0, or that frames are nearly as wide as the whole.
func frame[T Unsigned](values []T) []byte {
	const sampled = 8 // one frame in so many
	if len(values) <= FrameLength || values[len(values)/4]|values[len(values)/2]|values[len(values)-1] == 0 {
		return nil
	}
	var greatest T
	widths, frames := 0, 0
	for some := range slices.Chunk(values, sampled*FrameLength) {
		r := RangeOf(some[:min(FrameLength, len(some))])
		greatest, widths, frames = max(greatest, r.Greatest, some[len(some)-1]), widths+r.Width(), frames+1
	}
	if 8*widths >= 7*bits.Len64(uint64(greatest))*frames {
		return nil
	}
	bases, distances := make([]T, 0, len(values)/FrameLength+1), make([]T, 0, len(values))
	for some := range slices.Chunk(values, FrameLength) {
		base := RangeOf(some).Base
		for _, v := range some {
			distances = append(distances, v-min(v, base))
		}
		bases = append(bases, base)
	}
	return AppendPacked(AppendPacked(nil, bases), distances)
}

// readFramed fills dst with distances, and passes each stretch of them to rebase with its frame's base.
func readFramed[T Unsigned](r *Reader, dst []T, rebase func(distances []T, base T)) {
	count, picks := len(dst), r.picks
	if picks != nil {
		count = r.count
	}
	var room [128]T // enough for a block
	bases := Resize(room[:], (count+FrameLength-1)/FrameLength)
	r.picks = nil
	ReadPacked(r, bases)
	r.picks = picks
	ReadPacked(r, dst)
	for i, at := range picks {
		rebase(dst[i:i+1], bases[at/FrameLength])
	}
	for i := 0; i < count && picks == nil; i += FrameLength {
		rebase(dst[i:min(i+FrameLength, count)], bases[i/FrameLength])
	}
}
