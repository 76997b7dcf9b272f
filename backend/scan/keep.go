package scan

import (
	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/kernel"
)

// The functions that keep rows take the codes of all rows of a block. out may be where the rows lie.

// gatherBatch is how many scattered rows have their values gathered at a time, on the stack.
const gatherBatch = 512

func isAdjacent(rows []uint32) bool {
	return len(rows) > 0 && int(rows[len(rows)-1]-rows[0]) == len(rows)-1
}

func keepPresent(rows, codes []uint32, negate uint32, out *rowBuffer) []uint32 {
	var absent kernel.CodeSet
	absent.Add(0)
	return keepCodes(rows, codes, absent, negate^1, out)
}

func keepCodes(rows, codes []uint32, set kernel.CodeSet, negate uint32, out *rowBuffer) []uint32 {
	if negate != 0 {
		set = set.Complement()
	}
	if isAdjacent(rows) {
		return kernel.KeepCodes(out[:], rows, codes[rows[0]:], &set)
	}
	var gathered [gatherBatch]uint32
	n := 0
	for first := 0; first < len(rows); first += gatherBatch {
		batch := rows[first:min(first+gatherBatch, len(rows))]
		n += len(kernel.KeepCodes(out[n:], batch, lookUp(codes, batch, gathered[:]), &set))
	}
	return out[:n]
}

func keepMatching(rows, codes []uint32, set *codeSet, negate uint32, out *rowBuffer) []uint32 {
	if set.last-set.first < kernel.SetSpan {
		return keepCodes(rows, codes, set.narrow(), negate, out)
	}
	// Each row is written, and then the place advances or not, so that no branch depends on the data.
	n, passes := uint32(0), set.passes
	for ; len(rows) >= 4; rows = rows[4:] {
		a, b, c, d := rows[0], rows[1], rows[2], rows[3]
		afterA := n + (uint32(passes[codes[a]]) ^ negate)
		afterB := afterA + (uint32(passes[codes[b]]) ^ negate)
		afterC := afterB + (uint32(passes[codes[c]]) ^ negate)
		afterD := afterC + (uint32(passes[codes[d]]) ^ negate)
		out[n&rowMask], out[afterA&rowMask], out[afterB&rowMask], out[afterC&rowMask], n = a, b, c, d, afterD
	}
	for _, row := range rows {
		out[n&rowMask] = row
		n += uint32(passes[codes[row]]) ^ negate
	}
	return out[:n]
}

var allPresent = fill(make([]uint32, column.MaxBlockRows), 1)

func keepRange(rows []uint32, v *column.Vector, within kernel.Range, out *rowBuffer) []uint32 {
	present := v.Codes
	if present == nil {
		present = allPresent
	}
	if isAdjacent(rows) {
		return kernel.KeepRange(out[:], rows, v.Bits[rows[0]:], present[rows[0]:], within)
	}
	var numbers [gatherBatch]uint64
	var gathered [gatherBatch]uint32
	n := 0
	for first := 0; first < len(rows); first += gatherBatch {
		batch, has := rows[first:min(first+gatherBatch, len(rows))], allPresent
		if v.Codes != nil {
			has = lookUp(present, batch, gathered[:])
		}
		n += len(kernel.KeepRange(out[n:], batch, lookUp(v.Bits, batch, numbers[:]), has, within))
	}
	return out[:n]
}
