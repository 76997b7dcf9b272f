package scan

import (
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
)

// target says which cell each of a list of values goes to, and with what weight.
// A cell is a group in a time bucket.
type target struct {
	// pieces is set if long stretches of values share a cell and all share a weight. Otherwise cells is.
	pieces  []piece
	cells   []uint32
	weights []float64 // nil if every value has weight
	weight  float64
}

// piece is the values from from up to to, which go to one cell.
type piece struct{ cell, from, to uint32 }

func (t *target) weightOf(i int) float64 {
	if t.weights != nil {
		return t.weights[i]
	}
	return t.weight
}

func (t *target) unweighted() bool { return t.weights == nil && t.weight == 1 }

// targetBuffers is the memory of one target.
type targetBuffers struct {
	pieces  []piece
	cells   rowBuffer
	weights [column.MaxBlockRows]float64
}

// scatter turns the pieces into a cell for each value.
func (t *target) scatter(b *targetBuffers) {
	for _, p := range t.pieces {
		t.cells = b.cells[:p.to]
		for i := p.from; i < p.to; i++ {
			t.cells[i] = p.cell
		}
	}
	t.pieces = nil
}

// subset is the target of the values at the picked positions, which are in ascending order.
func (t *target) subset(picked []uint32, b *targetBuffers) target {
	sub := target{weight: t.weight}
	if t.weights != nil {
		sub.weights = gather(t.weights, picked, b.weights[:])
	}
	if t.pieces == nil {
		sub.cells = gather(t.cells, picked, b.cells[:])
		return sub
	}
	b.pieces = b.pieces[:0]
	from := uint32(0)
	for _, p := range t.pieces {
		to := from + countBelow(picked[from:], p.to)
		if to > from {
			b.pieces = append(b.pieces, piece{p.cell, from, to})
		}
		from = to
	}
	sub.pieces = b.pieces
	return sub
}

// countBelow is the number of ascending, distinct rows that are below a bound.
func countBelow(rows []uint32, bound uint32) uint32 {
	if len(rows) == 0 || rows[0] >= bound {
		return 0
	}
	rows = rows[:min(len(rows), int(bound-rows[0]))]
	if rows[len(rows)-1] < bound {
		return uint32(len(rows))
	}
	n, _ := slices.BinarySearch(rows, bound)
	return uint32(n)
}
