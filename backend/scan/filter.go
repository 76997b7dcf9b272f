package scan

import (
	"slices"
	"sync"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/query"
)

// outcome is how many of a block's rows pass.
type outcome uint8

const (
	none outcome = iota
	some         // the rows must be read to tell
	all
)

func (o outcome) negated(negate bool) outcome {
	if negate {
		return all - o
	}
	return o
}

// filter is a compiled query.Filter: a condition, or else a group. Or it is a test of time.
type filter struct {
	group []*filter
	any   bool
	// beside is the filters of calculations, which are bound with this one but are no part of it.
	beside  []*filter
	running *stillRunning
	// stopped, if a layout's filter has it, ends the matching of a dictionary by giving an error.
	stopped func() error

	condition    *query.Condition
	index, slot  int
	ints, floats intervals
}

func (l *layout) compile(from query.Filter) *filter {
	f := &filter{any: from.Any, condition: from.Condition}
	for _, member := range from.Group {
		f.group = append(f.group, l.compile(member))
	}
	if c := f.condition; c != nil {
		f.index, f.slot = l.conditions, l.slot(c.Column)
		f.ints, f.floats = newIntervals(c, event.Int), newIntervals(c, event.Float)
		l.conditions++
	}
	return f
}

// compileBeside compiles a calculation's own filter, if it has one.
func (l *layout) compileBeside(from *query.Filter) *filter {
	if from == nil {
		return nil
	}
	f := l.compile(*from)
	l.filter.beside = append(l.filter.beside, f)
	return f
}

func (f *filter) bind(source *boundSource) {
	for _, member := range slices.Concat(f.group, f.beside) {
		member.bind(source)
	}
	if f.condition != nil {
		source.matches[f.index] = sync.OnceValues(func() (*codeSet, error) {
			return f.matchCodes(source.columns[f.slot].Dictionary, source.entries[f.slot], source.filter.stopped)
		})
	}
}

// mayPass is false only if no row of a source passes. It reads no rows.
func (f *filter) mayPass(source column.Source) (bool, error) {
	if f.running != nil {
		return f.running.mayPass(source)
	}
	if c := f.condition; c != nil {
		if c.Negated || !seeksTexts(c) {
			return true, nil
		}
		for _, v := range c.Values {
			if may, err := source.MayHave(c.Column, v.Text()); may || err != nil {
				return may, err
			}
		}
		return false, nil
	}
	for _, member := range f.group {
		if may, err := member.mayPass(source); may == f.any || err != nil {
			return may, err
		}
	}
	return !f.any, nil
}

// foresee judges the current block by its summaries and dictionaries alone.
func (f *filter) foresee(c *cursor) (outcome, error) {
	if f.condition != nil {
		passing, err := f.foreseeTest(c)
		return passing.negated(f.condition.Negated), err
	}
	if r := f.running; r != nil {
		may, err := r.reachedBy(c.blocks[c.block], c.columns[r.duration], c.summary(r.duration))
		return outcome(bit(may)) * some, err
	}
	// One of a group passes unless all fail, so OR is AND with every outcome negated.
	result := all
	for _, member := range f.group {
		o, err := member.foresee(c)
		if result = min(result, o.negated(f.any)); err != nil || result == none {
			return result.negated(f.any), err
		}
	}
	return result.negated(f.any), nil
}

func (f *filter) foreseeTest(c *cursor) (passing outcome, err error) {
	s := c.summary(f.slot)
	switch {
	case s.Form == column.Absent:
		return none, nil
	case f.condition.Test == query.Exists:
		passing = all
	case s.Form != column.Numbers:
		matches, err := c.matches[f.index]()
		if err != nil {
			return none, err
		}
		passing = matches.within(uint32(s.Min), uint32(s.Max))
	case f.condition.Test == query.Has: // a number is no array
		return none, nil
	case f.condition.Test.OnText():
		passing = some
	default:
		passing = f.intervalsOf(s.Tag).within(s.Min, s.Max)
	}
	if s.Sparse {
		passing = min(passing, some)
	}
	return passing, nil
}

func (f *filter) intervalsOf(tag event.Tag) *intervals {
	if tag.Kind() == event.Int {
		return &f.ints
	}
	return &f.floats
}

// keep gives those of rows that pass. It may use out, in which rows may lie.
func (f *filter) keep(c *cursor, rows []uint32, out *rowBuffer) (_ []uint32, err error) {
	switch o, err := f.foresee(c); {
	case err != nil || o == none:
		return nil, err
	case o == all:
		return rows, nil
	case f.condition != nil:
		return f.keepPassing(c, rows, out)
	case f.running != nil:
		return f.running.keep(c, rows, out)
	case f.any:
		return f.keepAny(c, rows, out)
	}
	for _, member := range f.group {
		if rows, err = member.keep(c, rows, out); err != nil || len(rows) == 0 {
			return nil, err
		}
	}
	return rows, nil
}

func (f *filter) keepAny(c *cursor, rows []uint32, out *rowBuffer) ([]uint32, error) {
	marks, scratch := c.borrow(), c.borrow()
	defer c.giveBack(marks, scratch)
	var first []uint32
	marked := false
	for _, member := range f.group {
		if o, err := member.foresee(c); err == nil && o == none {
			continue
		}
		if first != nil && !marked { // marks are needed only when a second member may pass rows
			clear(marks[:c.blocks[c.block].Rows])
			mark(marks, first)
			marked = true
		}
		kept, err := member.keep(c, rows, scratch)
		if err != nil {
			return nil, err
		}
		if first = kept; marked {
			mark(marks, kept)
		}
	}
	if !marked {
		return append(out[:0], first...), nil
	}
	return keepPresent(rows, marks[:], 0, out), nil
}

func mark(marks *rowBuffer, rows []uint32) {
	for _, row := range rows {
		marks[row&rowMask] = 1
	}
}

func (f *filter) keepPassing(c *cursor, rows []uint32, out *rowBuffer) ([]uint32, error) {
	v, err := c.vector(f.slot)
	if err != nil {
		return nil, err
	}
	negate := bit(f.condition.Negated)
	switch {
	case f.condition.Test == query.Exists:
		return keepPresent(rows, v.Codes, negate, out), nil
	case v.Form != column.Numbers:
		matches, err := c.matches[f.index]()
		if err != nil {
			return nil, err
		}
		return keepMatching(rows, v.Codes, matches, negate, out), nil
	case !f.condition.Test.OnText():
		return f.intervalsOf(v.Tag).keep(rows, v, negate, out), nil
	}
	kept := out[:0]
	for _, row := range rows {
		if f.condition.Keeps(v.Number(row)) {
			kept = append(kept, row)
		}
	}
	return kept, nil
}

func bit(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}
