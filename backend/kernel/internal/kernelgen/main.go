// Kernelgen writes the AVX2 kernels of package kernel, where the caller of each says what it does.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	unpack32()
	unpack64()
	scaleSteps()
	rebase()
	keepCodes()
	keepRange()
	addScaled()
	sum()
	bounds()
	classify()
	lookUp32()
	lookUp64()
	findThree()
	greatest()
	summarize(2)
	summarize(4)
	Generate()
}

func kernel(name, signature string, body func()) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
	body()
	VZEROUPPER()
	RET()
}

// eachEight runs body on every eight items of a slice parameter whose length is a positive multiple of eight.
func eachEight(slice string, itemBytes int, body func(items Mem)) {
	items := Mem{Base: Load(Param(slice).Base(), GP64())}
	left := Load(Param(slice).Len(), GP64())
	Label("loop")
	body(items)
	advance(items, itemBytes)
	SUBQ(U8(8), left)
	JNZ(LabelRef("loop"))
}

func advance(items Mem, itemBytes int) { ADDQ(U8(8*itemBytes), items.Base) }

func pointer(param string) Mem { return Mem{Base: Load(Param(param), GP64())} }

func loaded(from Mem) reg.VecVirtual {
	lanes := YMM()
	VMOVDQU(from, lanes)
	return lanes
}

func zeros() reg.VecVirtual {
	lanes := YMM()
	VPXOR(lanes, lanes, lanes)
	return lanes
}

// spread gives a register's value in every lane, with VPBROADCASTD or VPBROADCASTQ.
func spread(broadcast func(...Op), value reg.GPVirtual) reg.VecVirtual {
	lanes := YMM()
	VMOVQ(value.As64(), lanes.AsX())
	broadcast(lanes.AsX(), lanes)
	return lanes
}

func spread32(param string) reg.VecVirtual {
	value := GP32()
	Load(Param(param), value)
	return spread(VPBROADCASTD, value)
}

func spread64(param string) reg.VecVirtual {
	lanes := YMM()
	address, _ := Param(param).Resolve()
	VBROADCASTSD(address.Addr, lanes)
	return lanes
}

func constant32(n uint32) reg.VecVirtual {
	value := GP32()
	MOVL(U32(n), value)
	return spread(VPBROADCASTD, value)
}

// fold combines all lanes of a size into the first.
func fold(lanes reg.VecVirtual, laneBytes int, combine func(...Op)) reg.Register {
	other, first := XMM(), lanes.AsX()
	VEXTRACTI128(U8(1), lanes, other)
	combine(other, first, first)
	for bytes := 8; bytes >= laneBytes; bytes /= 2 {
		VPSRLDQ(U8(bytes), first, other)
		combine(other, first, first)
	}
	return first
}
