// Kernelgen writes the AVX2 kernels of package encoding, whose kernels.go says what each does.
package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	scaleSteps()
	rebase()
	Generate()
}

// eachEight runs body on every eight items of a slice parameter whose length is a positive multiple of eight.
func eachEight(slice string, itemBytes int, body func(items Mem)) {
	items := Mem{Base: Load(Param(slice).Base(), GP64())}
	left := Load(Param(slice).Len(), GP64())
	Label("loop")
	body(items)
	ADDQ(U8(8*itemBytes), items.Base)
	SUBQ(U8(8), left)
	JNZ(LabelRef("loop"))
}

func broadcastFloat(param string) reg.VecVirtual {
	lanes := YMM()
	address, _ := Param(param).Resolve()
	VBROADCASTSD(address.Addr, lanes)
	return lanes
}

func scaleSteps() {
	TEXT("scaleStepsAVX2", NOSPLIT, "func(steps []uint64, base, step, divisor float64)")
	Pragma("noescape")
	base, step, divisor := broadcastFloat("base"), broadcastFloat("step"), broadcastFloat("divisor")
	// An integer below 2^52 becomes a float when it is put in the mantissa of 2^52, and 2^52 is taken away.
	magic := YMM()
	VBROADCASTSD(ConstData("twoTo52", U64(math.Float64bits(1<<52))), magic)
	eachEight("steps", 8, func(items Mem) {
		for _, four := range []Mem{items, items.Offset(32)} {
			v := YMM()
			VORPD(four, magic, v)
			VSUBPD(magic, v, v)
			VMULPD(step, v, v)
			VADDPD(base, v, v)
			VDIVPD(divisor, v, v)
			VMOVUPD(v, four)
		}
	})
	VZEROUPPER()
	RET()
}

func rebase() {
	TEXT("rebaseAVX2", NOSPLIT, "func(codes []uint32, base uint32) uint32")
	Pragma("noescape")
	base, zero, greatest := YMM(), YMM(), YMM()
	VMOVD(Load(Param("base"), GP32()), base.AsX())
	VPBROADCASTD(base.AsX(), base)
	VPXOR(zero, zero, zero)
	VPXOR(greatest, greatest, greatest)
	eachEight("codes", 4, func(items Mem) {
		codes, added := YMM(), YMM()
		VMOVDQU(items, codes)
		VPMAXUD(codes, greatest, greatest)
		VPCMPEQD(codes, zero, added)
		VPANDN(base, added, added)
		VPADDD(added, codes, codes)
		VMOVDQU(codes, items)
	})
	other := XMM()
	VEXTRACTI128(U8(1), greatest, other)
	VPMAXUD(other, greatest.AsX(), greatest.AsX())
	for _, shuffle := range []U8{0b01001110, 0b10110001} {
		VPSHUFD(shuffle, greatest.AsX(), other)
		VPMAXUD(other, greatest.AsX(), greatest.AsX())
	}
	result := GP32()
	VMOVD(greatest.AsX(), result)
	Store(result, ReturnIndex(0))
	VZEROUPPER()
	RET()
}
