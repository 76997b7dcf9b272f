package scan

import (
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/query"
)

// measures says what a plan's calculations need kept of each column. Calculations share what they can:
// SUM with AVG, MIN with MAX, and all percentiles.
type measures struct {
	columns  []measuredColumn
	columnOf []int // by calculation; -1 for a COUNT of all rows
}

type measuredColumn struct {
	name string
	ops  uint16 // bit op is set for each query.Op
}

func (m measuredColumn) needs(ops ...query.Op) bool {
	return slices.ContainsFunc(ops, func(op query.Op) bool { return m.ops&(1<<op) != 0 })
}

func measuresOf(plan *query.Plan) *measures {
	m := &measures{}
	for _, c := range plan.Calculations {
		index := slices.IndexFunc(m.columns, func(known measuredColumn) bool { return known.name == c.Column })
		if c.Column != "" {
			if index < 0 {
				index, m.columns = len(m.columns), append(m.columns, measuredColumn{name: c.Column})
			}
			m.columns[index].ops |= 1 << c.Op
		}
		m.columnOf = append(m.columnOf, index)
	}
	return m
}

// measure adds the rows' values of one measured column.
func (a *aggregating) measure(c *cursor, index int, rows []uint32, t *target) error {
	slot, state, b := a.measured[index], &a.cells.columns[index], &c.buffers
	v, err := c.vector(slot)
	if err != nil || v.Form == column.Absent {
		return err
	}
	if v.Sparse && (v.Form == column.Numbers || state.count != nil) {
		picked := keepPresent(column.AllRows[:len(rows)], gather(v.Codes, rows, b.codes[:]), 0, &b.picked)
		if len(picked) == 0 {
			return nil
		}
		present := t.subset(picked, &b.subset)
		if v.Form == column.Numbers {
			rows, t = gather(rows, picked, b.rows[:]), &present
		} else {
			state.count.add(&present)
		}
	}
	if state.count != nil && (v.Form == column.Numbers || !v.Sparse) {
		state.count.add(t)
	}
	if v.Form == column.Numbers {
		bits := gather(v.Bits, rows, b.bits[:])
		state.addNumbers(t, v.Tag.Kind(), bits, b)
		if state.distinct != nil {
			state.distinct.addNumbers(t, v.Tag, bits)
		}
		return nil
	}
	if len(state.numeric) == 0 && state.distinct == nil {
		return nil
	}
	entries, err := c.dictionary(slot)
	if err != nil {
		return err
	}
	codes := codesOf(v, rows, &b.codes)
	if state.distinct != nil {
		if len(a.lastCell[index]) == 0 {
			a.lastCell[index].reset(entries.Len() + 1)
		}
		state.distinct.addCodes(t, codes, entries.Hashes(), a.lastCell[index], &b.picked)
	}
	if len(state.numeric) > 0 {
		state.addSpelledNumbers(t, codes, entries.Numbers(), b)
	}
	return nil
}

// addSpelledNumbers adds the numbers that codes stand for, the Ints apart from the Floats.
func (s *columnCells) addSpelledNumbers(t *target, codes []uint32, numbers *column.NumberTable, b *aggregateBuffers) {
	for _, kind := range [...]event.Kind{event.Int, event.Float} {
		if !numbers.Found.Has(kind) {
			continue
		}
		n := uint32(0)
		for i, code := range codes {
			b.picked[n&rowMask] = uint32(i)
			n += bit(numbers.Kinds[code] == kind)
		}
		if picked := b.picked[:n]; n > 0 {
			ofKind := t.subset(picked, &b.subset)
			s.addNumbers(&ofKind, kind, lookUp(numbers.Bits, gather(codes, picked, b.rows[:]), b.bits[:]), b)
		}
	}
}

func (s *columnCells) addNumbers(t *target, kind event.Kind, bits []uint64, b *aggregateBuffers) {
	for _, n := range s.numeric {
		if kind == event.Int {
			n.addInts(t, column.Ints(bits), b.floats[:len(bits)])
		} else {
			n.addFloats(t, column.Floats(bits))
		}
	}
}
