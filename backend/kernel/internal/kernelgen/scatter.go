package main

import (
	"fmt"
	"math"
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func greatest() {
	kernel("greatest", "func(indexes []uint32) uint32", func() {
		lanes, result := zeros(), GP32()
		eachEight("indexes", 4, func(indexes Mem) { VPMAXUD(indexes, lanes, lanes) })
		VMOVD(fold(lanes, 4, VPMAXUD), result)
		Store(result, ReturnIndex(0))
	})
}

func summarize(width int) {
	kernel(fmt.Sprint("summarize", width), "func(rows []uint32, cells *float64, indexes *uint32, values *float64)", func() {
		cells, indexes, values, one := pointer("cells"), pointer("indexes"), pointer("values"), GP64()
		MOVQ(U64(math.Float64bits(1)), one)
		ones := spread(VPBROADCASTQ, one).AsX()
		eachEight("rows", 4, func(rows Mem) {
			// Four rows are read before any cell is written, since on many machines a read waits for the writes before it.
			for first := 0; first < 8; first += 4 {
				var targets []Mem
				var added []reg.VecVirtual
				for i := first; i < first+4; i++ {
					row, at, v := GP64(), GP64(), XMM()
					MOVL(rows.Offset(4*i), row.As32())
					MOVL(indexes.Idx(row, 4), at.As32())
					SHLQ(U8(bits.TrailingZeros(uint(8*width))), at)
					VMOVDDUP(values.Idx(row, 8), v)
					targets, added = append(targets, cells.Idx(at, 1)), append(added, v)
				}
				for i, cell := range targets {
					addToCell(cell, width, added[i], ones)
				}
			}
		})
	})
}

// addToCell takes the value in both lanes.
func addToCell(cell Mem, width int, value, ones reg.Register) {
	const firstLane = U8(1)
	v := XMM()
	VBLENDPD(firstLane, value, ones, v)
	VADDPD(cell, v, v)
	VMOVUPD(v, cell)
	if width == 4 {
		least, old := XMM(), XMM()
		VMOVUPD(cell.Offset(16), old)
		VMINPD(old, value, least)
		VMAXPD(old, value, v)
		VBLENDPD(firstLane, least, v, v)
		VMOVUPD(v, cell.Offset(16))
	}
}
