package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// middlesSwapped is the order for VPERMQ that undoes the way in which other instructions keep to halves of a register.
const middlesSwapped = U8(0b11_01_10_00)

func lookUp32() {
	kernel("lookUp32", "func(indexes []uint32, out, table *uint32)", func() {
		out, table := pointer("out"), loaded(pointer("table"))
		eachEight("indexes", 4, func(indexes Mem) {
			v := loaded(indexes)
			VPERMD(table, v, v)
			VMOVDQU(v, out)
			advance(out, 4)
		})
	})
}

func lookUp64() {
	kernel("lookUp64", "func(indexes []uint32, out, halves *uint32)", func() {
		out, halves := pointer("out"), pointer("halves")
		lows, highs := loaded(halves), loaded(halves.Offset(32))
		eachEight("indexes", 4, func(indexes Mem) {
			at, low, high := YMM(), YMM(), YMM()
			VPERMQ(middlesSwapped, indexes, at)
			VPERMD(lows, at, low)
			VPERMD(highs, at, high)
			for i, interleave := range []func(...Op){VPUNPCKLDQ, VPUNPCKHDQ} {
				interleave(high, low, at)
				VMOVDQU(at, out.Offset(32*i))
			}
			advance(out, 8)
		})
	})
}

// findThree gives the first of some places that has three bytes at their distances, or the number of places.
func findThree() {
	kernel("findThree", "func(data *byte, places, middleAt, lastAt int, first, middle, last uint32) int", func() {
		data, places, at, mask := pointer("data"), Load(Param("places"), GP64()), GP64(), GP64()
		starts := []Mem{data, pointer("middleAt"), pointer("lastAt")}
		var wanted []Op
		for i, name := range []string{"first", "middle", "last"} {
			lanes := spread32(name)
			VPBROADCASTB(lanes.AsX(), lanes)
			if wanted = append(wanted, lanes); i > 0 {
				ADDQ(data.Base, starts[i].Base)
			}
		}
		XORQ(at, at)
		Label("loop")
		all, one := YMM(), YMM()
		VPCMPEQB(data.Idx(at, 1), wanted[0], all)
		for i := 1; i < len(starts); i++ {
			VPCMPEQB(starts[i].Idx(at, 1), wanted[i], one)
			VPAND(one, all, all)
		}
		VPMOVMSKB(all, mask.As32())
		TESTL(mask.As32(), mask.As32())
		JNZ(LabelRef("found"))
		ADDQ(U8(32), at)
		CMPQ(at, places)
		JB(LabelRef("loop"))
		JMP(LabelRef("done"))
		Label("found")
		BSFQ(mask, mask)
		ADDQ(mask, at)
		Label("done")
		Store(at, ReturnIndex(0))
	})
}
