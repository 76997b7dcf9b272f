package scan

import (
	"unsafe"

	"github.com/spanieldb/spaniel/backend/sketch"
)

// sketches keeps a sketch for each cell.
type sketches[T any] struct {
	cells  []T
	held   int // the bytes that the sketches have allocated
	growth *growth
}

// grew counts what a sketch has allocated, and reports whether the budget allows going on.
func (s *sketches[T]) grew(bytes int) bool {
	s.held += bytes
	return bytes == 0 || s.growth.allows(bytes)
}

func (s *sketches[T]) grow(cells int) { s.cells = extend(s.cells, cells, *new(T)) }

func (s *sketches[T]) bytes() (int, int) {
	size := int(unsafe.Sizeof(*new(T)))
	return size, size*cap(s.cells) + s.held
}

type quantiles struct {
	sketches[sketch.Quantiles]
	spent bool // a merge may take its memory
}

func (q *quantiles) addInts(t *target, values []int64, scratch []float64) {
	q.addFloats(t, toFloats(values, scratch))
}

func (q *quantiles) addFloats(t *target, values []float64) {
	for _, p := range t.pieces {
		if !q.grew(q.cells[p.cell].AddAll(values[p.from:p.to], t.weight)) {
			return
		}
	}
	if t.unweighted() {
		for done := 0; done < len(t.cells); {
			added, grown := sketch.AddEach(q.cells, t.cells[done:], values[done:])
			if done += added; !q.grew(grown) {
				return
			}
		}
		return
	}
	for i, cell := range t.cells {
		if !q.grew(q.cells[cell].Add(values[i], t.weightOf(i))) {
			return
		}
	}
}

func (q *quantiles) merge(other aggregator, moves []move) {
	from, merge := other.(*quantiles), (*sketch.Quantiles).Merge
	if from.spent {
		merge = (*sketch.Quantiles).Take
	}
	for _, m := range moves {
		if !q.grew(merge(&q.cells[m.to], &from.cells[m.from])) {
			return
		}
	}
}

// heatmap makes a cell's bins when it gets a value. It charges them after each call, which is a few MiB at most.
type heatmap struct {
	sketch.Heatmap
	growth *growth
}

func (h *heatmap) chargeSince(bytes int) { h.growth.allows(h.Bytes() - bytes) }

func (*heatmap) grow(int) {}

func (h *heatmap) bytes() (int, int) { return 8, h.Bytes() }

func (h *heatmap) addInts(t *target, values []int64, scratch []float64) {
	h.add(t, toFloats(values, scratch), true)
}

func (h *heatmap) addFloats(t *target, values []float64) { h.add(t, values, false) }

func (h *heatmap) add(t *target, values []float64, integer bool) {
	defer h.chargeSince(h.Bytes())
	for _, p := range t.pieces {
		h.AddAll(int(p.cell), values[p.from:p.to], t.weight, integer)
	}
	for i, cell := range t.cells {
		h.Add(int(cell), values[i], t.weightOf(i), integer)
	}
}

func (h *heatmap) merge(other aggregator, moves []move) {
	defer h.chargeSince(h.Bytes())
	from := other.(*heatmap)
	for _, m := range moves {
		h.Merge(int(m.to), &from.Heatmap, int(m.from))
	}
}
