package scan

import (
	"math"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/kernel"
	"github.com/spanieldb/spaniel/backend/query"
)

// Many queries want only the count of rows and the sum or extremes of one column of floats, such as the duration.
// Coded cells then have all of those side by side, so that a row is read once and changes one line of memory.

// summaryWidth is as in kernel.Summarize, or 0 if the measures need more than a summary has.
func (m *measures) summaryWidth() int {
	switch {
	case len(m.columns) != 1 || m.columns[0].filter != nil || m.columns[0].needs(query.Count):
		return 0
	case m.columns[0].needs(query.Min, query.Max):
		return 4
	}
	return 2
}

// summarize adds rows to the coded cells' summaries, if the block allows it.
func (a *aggregating) summarize(c *cursor, rows []uint32) (done bool, _ error) {
	k, width := &a.coded, a.measures.summaryWidth()
	if width == 0 || k.buckets > 1 || a.weightSlot >= 0 && c.summary(a.weightSlot).Form != column.Absent {
		return false, nil
	}
	if s := c.summary(a.measured[0]); s.Form != column.Numbers || s.Sparse || s.Tag.Kind() != event.Float {
		return false, nil
	}
	v, err := c.vector(a.measured[0])
	if err != nil {
		return false, err
	}
	if len(k.summaries) == 0 {
		if err := c.meter.expect(8 * width * k.size); err != nil {
			return false, err
		}
		k.summaries = append(column.Reserve(k.summaries, width*k.size), []float64{0, 0, math.Inf(1), math.Inf(-1)}[:width]...)[:width*k.size]
		repeat(k.summaries, width)
	}
	combinations := a.grouper.combineAll(int(rows[len(rows)-1])+1, &c.buffers.whole.cells)
	kernel.Summarize(k.summaries, width, rows, combinations, column.Floats(v.Bits))
	return true, nil
}

// settleSummaries moves the summaries to the cells.
func (k *codedCells) settleSummaries() {
	if len(k.summaries) == 0 {
		return
	}
	width, state := len(k.summaries)/k.size, &k.columns[0]
	for cell := range k.size {
		k.cells.rows.rows[cell] += int64(k.summaries[cell*width+1])
	}
	if s := state.sums; s != nil {
		s.floats = extend(s.floats, k.size, floatSum{})
		for cell := range s.floats {
			s.floats[cell].add(k.summaries[cell*width], k.summaries[cell*width+1])
		}
	}
	if e := state.extremes; e != nil {
		e.floats = extend(e.floats, k.size, noFloats)
		for cell := range e.floats {
			e.floats[cell].widen(k.summaries[cell*width+2], k.summaries[cell*width+3])
		}
	}
	k.summaries = k.summaries[:0]
}
