package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func unpack32() {
	kernel("unpack32", "func(dst []uint32, packed *byte, width uint64, plan *byte)", func() { unpack(4, VPBROADCASTD, VPSRLVD) })
}

func unpack64() {
	kernel("unpack64", "func(dst []uint64, packed *byte, width uint64, plan *byte)", func() { unpack(8, VPBROADCASTQ, VPSRLVQ) })
}

// unpack follows a plan, which is a kernel.unpacking.
func unpack(laneBytes int, broadcast, shift func(...Op)) {
	const shiftsAt, offsetsAt = 64, 128
	packed, plan, width, ones := pointer("packed"), pointer("plan"), Load(Param("width"), GP64()), GP64()
	XORQ(ones, ones)
	BTSQ(width, ones)
	DECQ(ones)
	mask := spread(broadcast, ones)
	var shuffles, shifts []reg.VecVirtual
	var halves []Mem
	for i := range laneBytes / 4 {
		shuffles, shifts = append(shuffles, loaded(plan.Offset(32*i))), append(shifts, loaded(plan.Offset(shiftsAt+32*i)))
	}
	for i := range laneBytes / 2 {
		offset := GP64()
		MOVQ(plan.Offset(offsetsAt+8*i), offset)
		halves = append(halves, packed.Idx(offset, 1))
	}
	eachEight("dst", laneBytes, func(items Mem) {
		for i := range shuffles {
			v := YMM()
			VMOVDQU(halves[2*i], v.AsX())
			VINSERTI128(U8(1), halves[2*i+1], v, v)
			VPSHUFB(shuffles[i], v, v)
			shift(shifts[i], v, v)
			VPAND(mask, v, v)
			VMOVDQU(v, items.Offset(32*i))
		}
		ADDQ(width, packed.Base)
	})
}

func scaleSteps() {
	kernel("scaleSteps", "func(steps []uint64, base, step, divisor, reciprocal float64)", func() {
		base, step, divisor, reciprocal := spread64("base"), spread64("step"), spread64("divisor"), spread64("reciprocal")
		// An integer below 2^52 becomes a float when it is put in the mantissa of 2^52, and 2^52 is taken away.
		magic := YMM()
		VBROADCASTSD(ConstData("twoTo52", U64(math.Float64bits(1<<52))), magic)
		eachEight("steps", 8, func(items Mem) {
			for _, four := range []Mem{items, items.Offset(32)} {
				v, quotient := YMM(), YMM()
				VORPD(four, magic, v)
				VSUBPD(magic, v, v)
				VFMADD213PD(base, step, v)
				// The remainder of an estimate is exact, and correcting by it leaves an error of 2^-52 of the last place.
				// The true quotient is 2^-33 of one or more from where rounding turns, so this rounds as division does.
				VMULPD(reciprocal, v, quotient)
				VFNMADD231PD(divisor, quotient, v)
				VFMADD231PD(reciprocal, v, quotient)
				VMOVUPD(quotient, four)
			}
		})
	})
}

func rebase() {
	kernel("rebase", "func(codes []uint32, base uint32) uint32", func() {
		base, zero, greatest := spread32("base"), zeros(), zeros()
		eachEight("codes", 4, func(items Mem) {
			codes, added := loaded(items), YMM()
			VPMAXUD(codes, greatest, greatest)
			VPCMPEQD(codes, zero, added)
			VPANDN(base, added, added)
			VPADDD(added, codes, codes)
			VMOVDQU(codes, items)
		})
		result := GP32()
		VMOVD(fold(greatest, 4, VPMAXUD), result)
		Store(result, ReturnIndex(0))
	})
}
