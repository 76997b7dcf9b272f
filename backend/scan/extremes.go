package scan

import (
	"math"
	"slices"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/kernel"
)

// extremes keeps the least and the greatest Int and Float. Each list grows when it is used.
type extremes struct {
	size   int
	ints   []bounds[int64]
	floats []bounds[float64]
}

// bounds is empty while least is above greatest.
type bounds[T int64 | float64] struct{ least, greatest T }

var (
	noInts   = bounds[int64]{math.MaxInt64, math.MinInt64}
	noFloats = bounds[float64]{math.Inf(1), math.Inf(-1)}
)

// widen uses branches, which are almost never taken, since min and max of floats are slow for the sake of NaN.
func (b *bounds[T]) widen(least, greatest T) {
	if least < b.least {
		b.least = least
	}
	if greatest > b.greatest {
		b.greatest = greatest
	}
}

func widenEach[T int64 | float64](cells []bounds[T], indexes []uint32, values []T) {
	values = values[:len(indexes)]
	for i, index := range indexes {
		cells[index].widen(values[i], values[i])
	}
}

func mergeBounds[T int64 | float64](cells []bounds[T], size int, from []bounds[T], moves []move, empty bounds[T]) []bounds[T] {
	if len(from) == 0 {
		return cells
	}
	cells = extend(cells, size, empty)
	for _, m := range moves {
		b := itemOr(from, int(m.from), empty)
		cells[m.to].widen(b.least, b.greatest)
	}
	return cells
}

func (e *extremes) grow(cells int) { e.size = cells }

func (e *extremes) reset() { e.ints, e.floats = e.ints[:0], e.floats[:0] }

func (e *extremes) bytes() (int, int) { return 16, 16 * (cap(e.ints) + cap(e.floats)) }

func (e *extremes) addInts(t *target, values []int64, _ []float64) {
	e.ints = extend(e.ints, e.size, noInts)
	for _, p := range t.pieces {
		e.ints[p.cell].widen(slices.Min(values[p.from:p.to]), slices.Max(values[p.from:p.to]))
	}
	widenEach(e.ints, t.cells, values)
}

func (e *extremes) addFloats(t *target, values []float64) {
	e.floats = extend(e.floats, e.size, noFloats)
	for _, p := range t.pieces {
		e.floats[p.cell].widen(kernel.Bounds(values[p.from:p.to]))
	}
	widenEach(e.floats, t.cells, values)
}

func (e *extremes) merge(other aggregator, moves []move) {
	from := other.(*extremes)
	e.ints = mergeBounds(e.ints, e.size, from.ints, moves, noInts)
	e.floats = mergeBounds(e.floats, e.size, from.floats, moves, noFloats)
}

// bounds gives a cell's least and greatest number, or nulls.
func (e *extremes) bounds(cell int) (least, greatest event.Value) {
	if b := itemOr(e.ints, cell, noInts); b.least <= b.greatest {
		least, greatest = event.IntValue(b.least), event.IntValue(b.greatest)
	}
	if b := itemOr(e.floats, cell, noFloats); b.least <= b.greatest {
		if v := event.FloatValue(b.least); least.Kind() == event.Null || event.CompareNumbers(v, least) < 0 {
			least = v
		}
		if v := event.FloatValue(b.greatest); greatest.Kind() == event.Null || event.CompareNumbers(v, greatest) > 0 {
			greatest = v
		}
	}
	return least, greatest
}
