package kernel

import (
	"math"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/bitpack/unsafecast"
)

// Padding is how many readable bytes must follow packed values.
const Padding = bitpack.PaddingInt64

// unpacking says how eight values of one width, which take that many bytes, reach their lanes.
// Each 16 bytes of lanes are loaded from an offset and shuffled, and then each lane is shifted.
type unpacking struct {
	shuffles, shifts [64]byte
	offsets          [4]uint64
}

// A value with the bits before it in its first byte must fit a lane.
var narrow, wide = planUnpacking(4, 32-7), planUnpacking(8, 64-7)

func planUnpacking(laneBytes, widest int) []unpacking {
	plans := make([]unpacking, widest+1)
	for width := range plans {
		p := &plans[width]
		for lane := range 8 {
			at, bit := lane*laneBytes, lane*width
			if at%16 == 0 {
				p.offsets[at/16] = uint64(bit / 8)
			}
			p.shifts[at] = byte(bit % 8)
			for i := range laneBytes {
				p.shuffles[at+i] = byte(bit/8 - int(p.offsets[at/16]) + i)
			}
		}
	}
	return plans
}

// Unpack fills dst with values of a width from 1 up. packed includes the Padding.
func Unpack[T uint32 | uint64](dst []T, packed []byte, width int) {
	n := vectorized(len(dst))
	_ = packed[n*width/8+Padding-1]
	switch isNarrow := uint64(^T(0)) == math.MaxUint32; {
	case n > 0 && isNarrow && width < len(narrow):
		unpack32(unsafecast.Slice[uint32](dst[:n]), &packed[0], uint64(width), &narrow[width].shuffles[0])
	case n > 0 && !isNarrow && width < len(wide):
		unpack64(unsafecast.Slice[uint64](dst[:n]), &packed[0], uint64(width), &wide[width].shuffles[0])
	default:
		n = 0
	}
	if n < len(dst) {
		bitpack.Unpack(dst[n:], packed[n*width/8:], uint(width))
	}
}

// ScaleSteps replaces each number of steps by the bits of (base + steps*step) / divisor.
// All are whole numbers: the divisor below 2^32, and each step of the numerator below 2^52.
func ScaleSteps(steps []uint64, base, step, divisor float64) {
	n := vectorized(len(steps))
	if n > 0 {
		scaleSteps(steps[:n], base, step, divisor, 1/divisor)
	}
	for i := n; i < len(steps); i++ {
		steps[i] = math.Float64bits((base + float64(int64(steps[i]))*step) / divisor)
	}
}

// Rebase adds base to each code but 0, and gives the greatest code from before.
func Rebase(codes []uint32, base uint32) (greatest uint32) {
	n := vectorized(len(codes))
	if n > 0 {
		greatest = rebase(codes[:n], base)
	}
	for i, code := range codes[n:] {
		greatest, codes[n+i] = max(greatest, code), code+min(code, 1)*base
	}
	return greatest
}
