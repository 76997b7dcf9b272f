package scan

import (
	"context"
	"slices"
	"sync"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// The sides of a comparison.
const (
	Selection = iota
	Baseline
)

// Sides is a weight on each side.
type Sides [2]float64

// Add adds other.
func (s *Sides) Add(other Sides) { s[0], s[1] = s[0]+other[0], s[1]+other[1] }

// dividedBlock is the rows of a block on each side.
type dividedBlock struct {
	rows    [2][]uint32
	weights []float64 // by row; nil if all have weight
	weight  float64
	total   Sides
}

// division is the rows of one source on each side.
type division struct {
	blocks []dividedBlock
	// selected has, by block, the rows that the selection's own plan finds.
	selected [][]uint32

	mu     sync.Mutex
	totals Totals
}

// Totals is how much there is on each side.
type Totals struct {
	Rows            [2]int64
	Weight, Squares Sides // the sums of the rows' weights, and of their squares
}

func (t *Totals) add(other Totals) {
	t.Rows[0], t.Rows[1] = t.Rows[0]+other.Rows[0], t.Rows[1]+other.Rows[1]
	t.Weight.Add(other.Weight)
	t.Squares.Add(other.Squares)
}

// noting is the sink of a function that keeps so many bytes of each block.
type noting struct {
	note func(c *cursor, rows []uint32) (bytes int, err error)
	held int
}

func (*noting) enter(*cursor) {}

func (s *noting) bytes() int { return s.held }

func (s *noting) take(c *cursor, rows []uint32) error {
	bytes, err := s.note(c, rows)
	s.held += bytes
	return err
}

// noteRows walks a job of one input, whose error it gives too.
func noteRows(ctx context.Context, job Job, l *layout, note func(*cursor, []uint32) (int, error)) (rowsRead int64, err error) {
	sinks := make([]sink, job.Workers)
	for i := range sinks {
		sinks[i] = &noting{note: note}
	}
	report, err := walk(ctx, job, l, sinks)
	if err != nil {
		return 0, overBudget{err} // whatever has ended a walk ends the whole scan
	}
	return report.RowsRead, report.Failed[job.Inputs[0]]
}

// keepRows gives rows in memory of their own, unless they are adjacent.
func keepRows(rows []uint32) (kept []uint32, bytes int) {
	if isAdjacent(rows) {
		return column.AllRows[rows[0]:][:len(rows)], 0
	}
	return slices.Clone(rows), 4 * len(rows)
}

func (d *division) noteSelected(c *cursor, rows []uint32) (bytes int, _ error) {
	d.selected[c.block], bytes = keepRows(rows)
	return bytes, nil
}

// divide puts a block's rows on their sides. The slot of the weights is -1 if rows are not weighted.
func (d *division) divide(c *cursor, rows []uint32, weightSlot int) (bytes int, _ error) {
	b, sides, totals := &d.blocks[c.block], [2][]uint32{Baseline: rows}, Totals{}
	if selected := d.selected[c.block]; len(selected) > 0 {
		marks, in, out := c.borrow(), c.borrow(), c.borrow()
		defer c.giveBack(marks, in, out)
		clear(marks[:c.blocks[c.block].Rows])
		mark(marks, selected)
		sides = [2][]uint32{keepPresent(rows, marks[:], 0, in), keepPresent(rows, marks[:], 1, out)}
	}
	t := target{weight: 1}
	if err := (&aggregating{reading: &reading{weightSlot: weightSlot}}).weigh(c, column.AllRows[:c.blocks[c.block].Rows], &t); err != nil {
		return 0, err
	}
	b.weight, b.weights, bytes = t.weight, slices.Clone(t.weights), 8*len(t.weights)
	for side, rows := range sides {
		kept, size := keepRows(rows)
		b.rows[side], totals.Rows[side], bytes = kept, int64(len(rows)), bytes+size
		if b.weights == nil {
			totals.Weight[side], totals.Squares[side] = float64(len(rows))*b.weight, float64(len(rows))*b.weight*b.weight
			continue
		}
		for _, row := range rows {
			totals.Weight[side] += b.weights[row]
			totals.Squares[side] += b.weights[row] * b.weights[row]
		}
	}
	b.total = totals.Weight
	d.mu.Lock()
	defer d.mu.Unlock()
	d.totals.add(totals)
	return bytes, nil
}

// divideSource finds the sides of a source. Each job has it as its only input.
func divideSource(ctx context.Context, source column.Source, all, selection Job) (d *division, rowsRead int64, err error) {
	blocks := len(source.Blocks())
	d = &division{blocks: make([]dividedBlock, blocks), selected: make([][]uint32, blocks)}
	if _, err := noteRows(ctx, selection, newLayout(selection.Plan), d.noteSelected); err != nil {
		return nil, 0, err
	}
	l, weightSlot := newLayout(all.Plan), -1
	if all.Plan.Weighted {
		weightSlot = l.slot(event.Weight)
	}
	rowsRead, err = noteRows(ctx, all, l, func(c *cursor, rows []uint32) (int, error) { return d.divide(c, rows, weightSlot) })
	return d, rowsRead, err
}
