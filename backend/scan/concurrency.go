package scan

import (
	"cmp"
	"math"
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/query"
)

// concurrency keeps the weighted nanoseconds for which spans ran within each cell's bucket.
type concurrency struct {
	nanos []float64
	// changes marks where spans begin and cease to fill whole buckets, so that a long span costs what a short one does.
	// They are in the nanoseconds only after settle.
	changes []change
}

// change has the number of spans beside their weight, since that alone would not come back to exactly 0.
type change struct {
	spans  int64
	weight float64
}

func (c *concurrency) grow(cells int) { c.nanos = extend(c.nanos, cells, 0) }

func (c *concurrency) bytes() (int, int) { return 24, 8*cap(c.nanos) + 16*cap(c.changes) }

func (c *concurrency) merge(other aggregator, moves []move) {
	from := other.(*concurrency)
	for _, m := range moves {
		c.nanos[m.to] += from.nanos[m.from]
	}
}

func (c *concurrency) appendCell(dst []byte, cell int) []byte {
	return encoding.AppendFloat(dst, c.nanos[cell])
}

func (c *concurrency) readCell(r *encoding.Reader, cell int) { c.nanos[cell] = r.Float() }

// settle adds the buckets that spans fill, which are never a group's first or last, and so are whole steps.
func (c *concurrency) settle(step int64) {
	var open change
	for cell, next := range c.changes {
		if open = (change{open.spans + next.spans, open.weight + next.weight}); open.spans == 0 {
			open.weight = 0
		}
		c.nanos[cell] += open.weight * inNanos(step)
	}
	clear(c.changes)
}

// spread adds a span that runs for some nanoseconds from the start of a bucket, and stops at the end of the grid.
func (c *concurrency) spread(grid column.Grid, cell uint32, bucket int64, nanos, weight float64) {
	whole := int64(min(nanos/inNanos(grid.Step), float64(grid.Bucket(grid.End-1)-bucket)))
	if whole > 0 {
		c.changes = extend(c.changes, len(c.nanos), change{})
		begin, cease := &c.changes[cell], &c.changes[int64(cell)+whole]
		*begin, *cease = change{begin.spans + 1, begin.weight + weight}, change{cease.spans - 1, cease.weight - weight}
	}
	c.nanos[int64(cell)+whole] += weight * min(max(nanos-inNanos(whole*grid.Step), 0), bucketNanos(grid, bucket+whole))
}

func inNanos(seconds int64) float64 { return float64(seconds) * 1e9 }

// bucketNanos is the length of the part of a bucket that is in the grid.
func bucketNanos(grid column.Grid, bucket int64) float64 {
	if grid.Step == 0 {
		return inNanos(grid.End - grid.Start)
	}
	from, to, _ := grid.Around(max(grid.BucketStart(bucket), grid.Start))
	return inNanos(to - from)
}

// spanSlots is where a layout has what CONCURRENCY reads.
type spanSlots struct{ nanos, duration int }

func (l *layout) spanSlots() spanSlots { return spanSlots{l.slot(event.Nanos), l.slot(event.Duration)} }

// eachSecond calls visit with the positions in rows of those that began in each second. It leaves in the cursor's buffers,
// by position, when each row began within its second and how long it ran, in whole nanoseconds.
func (s spanSlots) eachSecond(c *cursor, rows []uint32, visit func(second int64, from, to uint32)) error {
	b := &c.buffers.spans
	if err := c.readNanos(s.nanos, rows, 1, b.offsets[:len(rows)]); err != nil {
		return err
	}
	if err := c.readNanos(s.duration, rows, nanosInMillisecond, b.lengths[:len(rows)]); err != nil {
		return err
	}
	runs, err := c.Runs(c.block, column.EverySecond, &b.runs)
	from := uint32(0)
	for _, run := range runs {
		if to := from + countBelow(rows[from:], run.To); to > from {
			visit(run.Bucket, from, to)
			from = to
		}
	}
	return err
}

type spanBuffers struct {
	offsets, lengths [column.MaxBlockRows]float64
	runs             column.RunScratch
}

const nanosInMillisecond = 1e6

// readNanos fills out with the rows' numbers times a unit, and with 0 where there is none or it is negative.
func (c *cursor) readNanos(slot int, rows []uint32, unit float64, out []float64) error {
	v, err := c.vector(slot)
	switch {
	case err != nil || v.Form == column.Absent:
		clear(out)
		return err
	case v.Form == column.Numbers && v.Tag.Kind() == event.Int:
		for i, row := range rows {
			out[i] = float64(int64(v.Bits[row]))
		}
	case v.Form == column.Numbers:
		lookUp(column.Floats(v.Bits), rows, out)
	default:
		entries, err := c.dictionary(slot)
		if err != nil {
			return err
		}
		numbers := entries.Numbers()
		for i, row := range rows {
			out[i] = numberAt(numbers, v.Code(row))
		}
	}
	for i, number := range out {
		if out[i] = math.RoundToEven(number * unit); number < 0 || v.Codes != nil && v.Codes[rows[i]] == 0 {
			out[i] = 0
		}
	}
	return nil
}

// numberAt is 0 for an entry that is no number.
func numberAt(numbers *column.NumberTable, code uint32) float64 {
	return event.Value{Bits: numbers.Bits[code], Tag: event.Tag(numbers.Kinds[code])}.Float()
}

// addSpans adds the time for which rows ran within the range. The target has the cells of their first buckets.
func (a *aggregating) addSpans(c *cursor, state *concurrency, rows []uint32, t *target) error {
	grid, b, cells := a.grid(), &c.buffers.spans, *t
	var start, end, next int64 // of the bucket that the last run began in
	cells.scatter(&c.buffers.subset)
	return a.spans.eachSecond(c, rows, func(second int64, from, to uint32) {
		first := max(second, grid.Start)
		if first < start || first >= end {
			start, end, _ = grid.Around(first)
			next = grid.Bucket(first) + 1
		}
		// Times are counted from the row's second, which keeps them exact.
		opens, closes := inNanos(first-second), inNanos(end-second)
		for i := from; i < to; i++ {
			offset, length, weight := b.offsets[i], b.lengths[i], cells.weightOf(int(i))
			if opens > 0 {
				offset, length = opens, offset+length-opens
			}
			if room := closes - offset; length > room {
				if end < grid.End {
					state.spread(grid, cells.cells[i]+1, next, length-room, weight)
				}
				length = room
			}
			state.nanos[cells.cells[i]] += weight * length
		}
	})
}

// stillRunning is the filter of the rows that began before a second, and ran past it.
type stillRunning struct {
	spanSlots
	at int64
}

// reachedBy reports whether a block may have such rows, by the summary of its durations.
func (s *stillRunning) reachedBy(block column.Block, durations *column.Column, summary column.Summary) (bool, error) {
	longest, err := event.Value{Bits: summary.Max, Tag: summary.Tag}, error(nil)
	switch summary.Form {
	case column.Absent:
		return false, nil
	case column.Codes: // whose values are in no order
		return true, nil
	case column.Constant:
		longest, err = durations.Dictionary.Value(uint32(summary.Min))
	}
	return inNanos(s.at-block.MaxSecond-1) < longest.Number().Float()*nanosInMillisecond, err
}

// mayPass spares most of the earlier sources from having more than one directory read.
func (s *stillRunning) mayPass(source column.Source) (bool, error) {
	durations, err := source.Column(event.Duration)
	if durations == nil || err != nil {
		return false, err
	}
	for _, part := range durations.Parts {
		if block := source.Blocks()[part.Block]; block.MinSecond < s.at {
			if may, err := s.reachedBy(block, durations, part.Summary); may || err != nil {
				return may, err
			}
		}
	}
	return false, nil
}

func (s *stillRunning) keep(c *cursor, rows []uint32, out *rowBuffer) ([]uint32, error) {
	b, n := &c.buffers.spans, uint32(0)
	kept := c.borrow() // rows may lie in out, and are still being read
	defer c.giveBack(kept)
	err := s.eachSecond(c, rows, func(second int64, from, to uint32) {
		for i := from; i < to; i++ {
			kept[n&rowMask] = rows[i]
			n += bit(b.offsets[i]+b.lengths[i] > inNanos(s.at-second))
		}
	})
	return append(out[:0], kept[:n]...), err
}

// leadIn is the layout of the spans that began before a plan's range, and count towards a CONCURRENCY of it.
func leadIn(plan *query.Plan) *layout {
	counted := query.Filter{Any: true}
	for _, c := range plan.Calculations {
		if c.Op == query.Concurrency {
			counted.Group = append(counted.Group, *cmp.Or(c.Filter, &query.Filter{}))
		}
	}
	earlier := *plan
	earlier.Grid = plan.LeadIn()
	earlier.Filter = query.Filter{Group: []query.Filter{plan.Filter, counted}}
	l := newLayout(&earlier)
	l.filter.group = slices.Insert(l.filter.group, 0, &filter{running: &stillRunning{l.spanSlots(), plan.Grid.Start}})
	return l
}
