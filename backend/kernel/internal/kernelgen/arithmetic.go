package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func addScaled() {
	kernel("addScaled", "func(codes []uint32, sums *uint32, stride uint32)", func() {
		sums, stride := pointer("sums"), spread32("stride")
		eachEight("codes", 4, func(codes Mem) {
			v := YMM()
			VPMULLD(codes, stride, v)
			VPADDD(sums, v, v)
			VMOVDQU(v, sums)
			advance(sums, 4)
		})
	})
}

// reduction combines floats in two sets of lanes, so that one step need not wait for the last.
type reduction struct {
	combine   func(...Op)
	low, high reg.VecVirtual
}

func reduce(reductions ...reduction) {
	eachEight("values", 8, func(values Mem) {
		for _, r := range reductions {
			r.combine(values, r.low, r.low)
			r.combine(values.Offset(32), r.high, r.high)
		}
	})
	for i, r := range reductions {
		r.combine(r.high, r.low, r.low)
		result, _ := ReturnIndex(i).Resolve()
		VMOVSD(fold(r.low, 8, r.combine), result.Addr)
	}
}

func sum() {
	kernel("sum", "func(values []float64) float64", func() { reduce(reduction{VADDPD, zeros(), zeros()}) })
}

func bounds() {
	kernel("bounds", "func(values []float64) (least, greatest float64)", func() {
		first := Mem{Base: Load(Param("values").Base(), GP64())}
		reduce(reduction{VMINPD, loaded(first), loaded(first)}, reduction{VMAXPD, loaded(first), loaded(first)})
	})
}

func classify() {
	kernel("classify", "func(values []float64, out *uint32, cut float64)", func() {
		const less, lessOrEqual, lowHalves = U8(0x11), U8(0x12), U8(0b10_00_10_00)
		out, cut, one := pointer("out"), spread64("cut"), constant32(1)
		eachEight("values", 8, func(values Mem) {
			passed := [2]reg.VecVirtual{YMM(), YMM()} // less the number of tests that each value passes
			for i, sum := range passed {
				other := YMM()
				VCMPPD(less, values.Offset(32*i), cut, sum)
				VCMPPD(lessOrEqual, values.Offset(32*i), cut, other)
				VPADDD(other, sum, sum)
			}
			v := YMM()
			VSHUFPS(lowHalves, passed[1], passed[0], v)
			VPERMQ(middlesSwapped, v, v)
			VPSUBD(v, one, v)
			VMOVDQU(v, out)
			advance(out, 4)
		})
	})
}
