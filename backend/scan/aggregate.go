package scan

import (
	"cmp"
	"context"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// minPiece is the mean length below which pieces cost more than they save.
const minPiece = 8

// Aggregate runs the job's plan. If the groups are too many for a series each, the Partial has only totals.
func Aggregate(ctx context.Context, job Job) (*Partial, Report, error) {
	l := newLayout(job.Plan)
	var breakdowns, measured []int
	for _, name := range job.Plan.Breakdowns {
		breakdowns = append(breakdowns, l.slot(name))
	}
	for _, m := range measuresOf(job.Plan).columns {
		measured = append(measured, l.slot(m.name))
	}
	weightSlot := -1
	if job.Plan.Weighted {
		weightSlot = l.slot(event.Weight)
	}
	workers, sinks := make([]*aggregating, job.Workers), make([]sink, job.Workers)
	for i := range workers {
		p, err := NewPartial(job)
		if err != nil {
			return nil, Report{}, err
		}
		workers[i] = &aggregating{Partial: p, grouper: newGrouper(p.groups, breakdowns), measured: measured, weightSlot: weightSlot,
			lastCell: make([]memo, len(measured))}
		sinks[i] = workers[i]
	}
	report, err := walk(ctx, job, l, sinks)
	if err != nil {
		return nil, report, err
	}
	// Merging into the largest moves the fewest groups.
	for i, w := range workers {
		if w.groups.count() > workers[0].groups.count() {
			workers[0], workers[i] = w, workers[0]
		}
	}
	p := workers[0].Partial
	for _, w := range workers[1:] {
		if err := p.Merge(w.Partial, job.Budget); err != nil {
			return nil, report, err
		}
	}
	return p, report, nil
}

// aggregating is the sink that adds one worker's rows to its Partial.
type aggregating struct {
	*Partial
	grouper    grouper
	measured   []int // slots, by measured column
	weightSlot int   // -1 if rows are not weighted
	// lastCell has, by measured column and code, one more than the cell whose distinct count last took the code.
	lastCell []memo
}

// aggregateBuffers is a cursor's memory for aggregating.
type aggregateBuffers struct {
	whole, subset       targetBuffers
	picked, rows, codes rowBuffer
	bits                [column.MaxBlockRows]uint64
	floats              [column.MaxBlockRows]float64
}

func (a *aggregating) enter(c *cursor) {
	a.grouper.enter(c)
	a.forgetCodes()
}

func (a *aggregating) forgetCodes() {
	for i := range a.lastCell {
		a.lastCell[i] = a.lastCell[i][:0]
	}
}

func (a *aggregating) bytes() int {
	bytes := a.Bytes() + a.grouper.bytes()
	for _, table := range a.lastCell {
		bytes += 4 * cap(table)
	}
	return bytes
}

func (a *aggregating) take(c *cursor, rows []uint32) error {
	t, err := a.locate(c, rows)
	if err != nil {
		return err
	}
	if err := a.weigh(c, rows, &t); err != nil {
		return err
	}
	if t.weights != nil || len(t.pieces) > 1 && len(rows) < minPiece*len(t.pieces) {
		t.scatter(&c.buffers.whole)
	}
	a.cells.rows.add(&t)
	a.cells.growth.meter = c.meter
	for i := range a.measured {
		if err := a.measure(c, i, rows, &t); err != nil || a.cells.growth.err != nil {
			return cmp.Or(err, a.cells.growth.err)
		}
	}
	return nil
}

// locate finds the cell of each row, and makes room for them.
func (a *aggregating) locate(c *cursor, rows []uint32) (t target, err error) {
	b := &c.buffers.whole
	each, one, err := a.grouper.find(c, rows, &b.cells)
	if err != nil {
		return t, err
	}
	groups := a.groups.count()
	if a.hasTooManySeries() {
		if err := a.dropSeries(c.meter); err != nil {
			return t, err
		}
		a.forgetCodes()
	}
	if err := c.meter.expect(a.cells.bytesToGrow(groups)); err != nil {
		return t, err
	}
	a.cells.grow(groups)

	buckets, runs := uint32(a.cells.buckets), []column.Run{{To: column.MaxBlockRows}}
	if buckets > 1 {
		if runs, err = c.timeRuns(); err != nil {
			return t, err
		}
	} else if each != nil {
		return target{cells: each, weight: 1}, nil
	}
	b.pieces = b.pieces[:0]
	from := uint32(0)
	for _, run := range runs {
		to, bucket := from+countBelow(rows[from:], run.To), uint32(run.Bucket)
		if each != nil {
			for i, group := range each[from:to] {
				each[int(from)+i] = group*buckets + bucket
			}
		} else if to > from {
			b.pieces = append(b.pieces, piece{one*buckets + bucket, from, to})
		}
		from = to
	}
	if each != nil {
		return target{cells: each, weight: 1}, nil
	}
	return target{pieces: b.pieces, weight: 1}, nil
}

// weigh gives the target the rows' sample rates.
func (a *aggregating) weigh(c *cursor, rows []uint32, t *target) error {
	if a.weightSlot < 0 {
		return nil
	}
	v, err := c.vector(a.weightSlot)
	if err != nil || v.Form == column.Absent {
		return err
	}
	weights := c.buffers.whole.weights[:len(rows)]
	if v.Form == column.Numbers {
		for i, row := range rows {
			weights[i] = max(v.Number(row).Float(), 1)
		}
		t.weights = weights
		return nil
	}
	entries, err := c.dictionary(a.weightSlot)
	if err != nil {
		return err
	}
	rates := column.Floats(entries.Numbers().Bits)
	if v.Form == column.Constant {
		t.weight = rates[v.Min]
		return nil
	}
	for i, row := range rows {
		weights[i] = max(rates[v.Codes[row]], 1)
	}
	t.weights = weights
	return nil
}
