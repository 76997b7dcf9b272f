package encoding

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/spanieldb/spaniel/backend/kernel"
)

// AppendInts appends at least one integer, each as a number of common steps above the least. It overwrites values.
func AppendInts(dst []byte, values []int64) []byte {
	base := slices.Min(values)
	offsets := unsafecast.Slice[uint64](values)
	var step uint64
	for i := range offsets {
		offsets[i] -= uint64(base)
		if step != 1 {
			step = gcd(offsets[i], step)
		}
	}
	if step > 1 {
		for i := range offsets {
			offsets[i] /= step
		}
	}
	return appendList(dst, binary.AppendUvarint(binary.AppendVarint(nil, base), step), offsets)
}

func gcd(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// ReadInts fills dst with as many values as AppendInts was given.
func ReadInts(r *Reader, dst []int64) {
	if base, step := readSteps(r, unsafecast.Slice[uint64](dst)); base != 0 || step != 1 {
		for i, steps := range dst {
			dst[i] = base + steps*int64(step)
		}
	}
}

func readSteps(r *Reader, steps []uint64) (base int64, step uint64) {
	form := r.AtMost(framedList)
	if base, step = r.Varint(), r.Uvarint(); form == packedList {
		ReadPacked(r, steps)
		return base, step
	}
	readFramed(r, steps, func(distances []uint64, base uint64) {
		for i, distance := range distances {
			distances[i] = distance + min(distance, 1)*base
		}
	})
	return base, step
}

const (
	maxDecimals = 9
	rawFloats   = maxDecimals + 1
	// maxScaled keeps every step of decoding exact in a float64.
	maxScaled = 1 << 50
)

// AppendFloats appends at least one finite float: as integers if all are short decimals, else as
// their bits. It overwrites values.
func AppendFloats(dst []byte, values []float64) []byte {
	decimals := decimalsOf(values)
	ints := unsafecast.Slice[int64](values)
	if decimals != rawFloats {
		scale := math.Pow10(decimals)
		for i, v := range values {
			ints[i] = int64(math.RoundToEven(v * scale))
		}
	}
	return AppendInts(append(dst, byte(decimals)), ints)
}

// decimalsOf gives the fewest decimal places from which every value is recovered bit for bit, or rawFloats.
func decimalsOf(values []float64) int {
	for decimals := range rawFloats {
		scale := math.Pow10(decimals)
		if !slices.ContainsFunc(values, func(v float64) bool {
			scaled := math.RoundToEven(v * scale)
			return math.Abs(scaled) >= maxScaled || scaled/scale != v
		}) {
			return decimals
		}
	}
	return rawFloats
}

// ReadFloats fills dst with as many values as AppendFloats was given.
func ReadFloats(r *Reader, dst []float64) {
	decimals := r.AtMost(rawFloats)
	if decimals == rawFloats {
		ReadInts(r, unsafecast.Slice[int64](dst))
		return
	}
	steps := unsafecast.Slice[uint64](dst)
	base, step := readSteps(r, steps)
	kernel.ScaleSteps(steps, float64(base), float64(step), math.Pow10(decimals))
}

// How a list of numbers or codes is stored.
const (
	packedList     = iota // each as its distance above a base; a code of 0 stays 0
	framedList            // those distances, in frames
	successiveList        // codes only: base+1, base+2, ...
)

// appendList appends a list's form, its header and its distances, which it overwrites.
func appendList[T Unsigned](dst, header []byte, distances []T) []byte {
	form := len(dst)
	dst, isFramed := appendDistances(append(append(dst, packedList), header...), distances)
	if isFramed {
		dst[form] = framedList
	}
	return dst
}

// AppendCodes appends dictionary codes, of which 0 means none and least is the smallest other. It overwrites codes.
func AppendCodes(dst []byte, codes []uint32, least uint32) []byte {
	base, successive := least-1, true
	for i, code := range codes {
		successive = successive && code == least+uint32(i)
		codes[i] = code - min(code, base)
	}
	if successive {
		return AppendCount(append(dst, successiveList), int(base))
	}
	return appendList(dst, AppendCount(nil, int(base)), codes)
}

// ReadCodes fills dst with as many codes as AppendCodes was given. None may exceed greatest.
func ReadCodes(r *Reader, dst []uint32, greatest uint32) {
	form, base := r.AtMost(successiveList), uint32(r.AtMost(int(greatest)))
	rebase := func(codes []uint32, ofFrame uint32) {
		if uint64(kernel.Rebase(codes, base+ofFrame))+uint64(ofFrame) > uint64(greatest-base) {
			r.Fail("a code is not in the dictionary")
		}
	}
	switch form {
	case framedList:
		readFramed(r, dst, rebase)
		return
	case successiveList:
		for i := range dst {
			dst[i] = uint32(i) + 1
		}
		for i, at := range r.picks {
			dst[i] = at + 1
		}
	default:
		ReadPacked(r, dst)
	}
	rebase(dst, 0)
}
