package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// keepRows writes the rows whose bits test sets in a mask, and returns their number.
func keepRows(test func(mask reg.GPVirtual)) {
	out, packings, kept := pointer("out"), pointer("packings"), GP64()
	XORQ(kept, kept)
	eachEight("rows", 4, func(rows Mem) {
		mask, packed := GP32(), YMM()
		test(mask)
		VPMOVZXBD(packings.Idx(mask.As64(), 8), packed)
		VPERMD(rows, packed, packed)
		VMOVDQU(packed, out.Idx(kept, 4))
		POPCNTL(mask, mask)
		ADDQ(mask.As64(), kept)
	})
	Store(kept, ReturnIndex(0))
}

func keepCodes() {
	kernel("keepCodes", "func(rows []uint32, out *uint32, packings *byte, codes *uint32, first uint32, set *uint32) int", func() {
		codes, first, set, last, low := pointer("codes"), spread32("first"), loaded(pointer("set")), constant32(255), constant32(31)
		keepRows(func(mask reg.GPVirtual) {
			at, words := loaded(codes), YMM()
			VPSUBD(first, at, at)
			VPMINUD(last, at, at)
			VPSRLD(U8(5), at, words)
			VPERMD(set, words, words)
			VPANDN(low, at, at) // which shifts the code's bit to the top
			VPSLLVD(at, words, words)
			VMOVMSKPS(words, mask)
			advance(codes, 4)
		})
	})
}

// keepRange takes first and width with their top bits flipped, so that a signed comparison is an unsigned one.
func keepRange() {
	kernel("keepRange", "func(rows []uint32, out *uint32, packings *byte, numbers *uint64, present *uint32, first, width, flip uint64, negate uint32) int", func() {
		numbers, present, negate := pointer("numbers"), pointer("present"), Load(Param("negate"), GP32())
		first, width, flip, zero := spread64("first"), spread64("width"), spread64("flip"), zeros()
		outside := func(four Mem) reg.GPVirtual {
			v, negative, bits := loaded(four), YMM(), GP32()
			VPCMPGTQ(v, zero, negative)
			VPAND(flip, negative, negative)
			VPXOR(negative, v, v)
			VPSUBQ(first, v, v)
			VPCMPGTQ(width, v, v)
			VMOVMSKPD(v, bits)
			return bits
		}
		keepRows(func(mask reg.GPVirtual) {
			low, high, has := outside(numbers), outside(numbers.Offset(32)), loaded(present)
			SHLL(U8(4), high)
			ORL(high, low)
			NOTL(low)
			VPSLLD(U8(31), has, has)
			VMOVMSKPS(has, mask)
			ANDL(low, mask)
			XORL(negate, mask)
			advance(numbers, 8)
			advance(present, 4)
		})
	})
}
