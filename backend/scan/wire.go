package scan

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/encoding"
)

// AppendTo appends the form in which a Partial goes to another process: its groups, then its cells that are used.
func (p *Partial) AppendTo(dst []byte) []byte {
	dst = p.groups.appendTo(append(dst, byte(bit(p.HasSeries()))))
	last := -1
	for cell := range p.cells.size {
		if p.cells.used(cell) {
			dst, last = encoding.AppendCount(dst, cell-last), cell
			for _, a := range p.cells.all {
				dst = a.appendCell(dst, cell)
			}
		}
	}
	return append(dst, 0)
}

// ReadPartial reads what AppendTo wrote of a Partial of the job's plan and Only, and charges it to the job's budget.
func ReadPartial(job Job, b []byte) (*Partial, error) {
	r, g, buckets := encoding.NewReader(b), newGroups(len(job.Plan.Breakdowns)), 1
	if r.Byte() != 0 {
		buckets = job.Plan.Grid.Buckets()
	}
	g.read(r)
	g.closed = job.Only != nil
	p := newPartial(job.Plan, g, buckets)
	m := meter{budget: job.Budget}
	if err := m.expect(p.cells.bytesToGrow(g.count())); err != nil {
		return nil, err
	}
	p.cells.grow(g.count())
	p.cells.growth.meter = &m
	for cell := -1; ; {
		step := r.AtMost(p.cells.size - 1 - cell)
		if step == 0 {
			break
		}
		cell += step
		for _, a := range p.cells.all {
			if a.readCell(r, cell); p.cells.growth.err != nil {
				return nil, p.cells.growth.err
			}
		}
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	return p, m.update(p.Bytes())
}

func (g *groups) appendTo(dst []byte) []byte {
	for _, k := range g.keys {
		dst = encoding.AppendCount(dst, k.texts.Len())
		for key := 1; key < len(k.typed); key++ {
			dst = encoding.AppendText(append(dst, byte(bit(k.typed[key]))), k.texts.Text(uint32(key)))
		}
	}
	dst = encoding.AppendCount(dst, g.tuples.count-1)
	for _, key := range g.tuples.keys[g.tuples.width:] {
		dst = encoding.AppendCount(dst, int(key))
	}
	return dst
}

// sparePools has buffers for work outside a scan. A burst reads hundreds of small results, each of which would allocate more in buffers than it holds.
var sparePools = sync.Pool{New: func() any { return new(bufferPool) }}

// read gives empty groups those that appendTo wrote, with the same numbers.
func (g *groups) read(r *encoding.Reader) {
	for breakdown := range g.keys {
		for i := range r.Count() {
			if typed := r.Byte() != 0; g.key(breakdown, r.Text(), typed) != uint32(i+1) {
				r.Fail("a key is repeated")
				return
			}
		}
	}
	count := r.Count()
	if count == 0 {
		return
	}
	pool := sparePools.Get().(*bufferPool)
	defer sparePools.Put(pool)
	numbers, keys := pool.borrow(), make([]*rowBuffer, len(g.keys))
	for i := range keys {
		keys[i] = pool.borrow()
	}
	defer pool.giveBack(append(keys, numbers)...)
	for left := count; left > 0; left -= column.MaxBlockRows {
		batch := numbers[:min(left, column.MaxBlockRows)]
		for row := range batch {
			for i, k := range g.keys {
				keys[i][row] = uint32(r.AtMost(k.texts.Len()))
			}
		}
		g.tuples.number(keys, batch, false)
	}
	if g.tuples.count != count+1 {
		r.Fail("a group is repeated")
	}
}

func (c *counts) appendCell(dst []byte, cell int) []byte {
	return encoding.AppendFloat(encoding.AppendCount(dst, int(c.rows[cell])), itemOr(c.excess, cell, 0))
}

func (c *counts) readCell(r *encoding.Reader, cell int) {
	c.rows[cell] = int64(r.AtMost(math.MaxInt))
	setUnlessBlank(&c.excess, len(c.rows), cell, r.Float(), 0)
}

// setUnlessBlank sets an item of a list that grows to its size when it is first used.
func setUnlessBlank[T comparable](list *[]T, size, i int, item, blank T) {
	if item != blank {
		*list = extend(*list, size, blank)
		(*list)[i] = item
	}
}

func appendVarints(dst []byte, values ...int64) []byte {
	for _, v := range values {
		dst = binary.AppendVarint(dst, v)
	}
	return dst
}

func (s *sums) appendCell(dst []byte, cell int) []byte {
	exact, rest := itemOr(s.ints, cell, intSum{}), itemOr(s.floats, cell, floatSum{})
	return encoding.AppendFloat(encoding.AppendFloat(appendVarints(dst, int64(exact.low), exact.high, exact.n), rest.sum), rest.weight)
}

func (s *sums) readCell(r *encoding.Reader, cell int) {
	setUnlessBlank(&s.ints, s.size, cell, intSum{uint64(r.Varint()), r.Varint(), r.Varint()}, intSum{})
	setUnlessBlank(&s.floats, s.size, cell, floatSum{r.Float(), r.Float()}, floatSum{})
}

func (e *extremes) appendCell(dst []byte, cell int) []byte {
	ints, floats := itemOr(e.ints, cell, noInts), itemOr(e.floats, cell, noFloats)
	if dst = append(dst, byte(bit(ints != noInts))); ints != noInts {
		dst = appendVarints(dst, ints.least, ints.greatest)
	}
	return encoding.AppendFloat(encoding.AppendFloat(dst, floats.least), floats.greatest)
}

func (e *extremes) readCell(r *encoding.Reader, cell int) {
	if r.Byte() != 0 {
		setUnlessBlank(&e.ints, e.size, cell, bounds[int64]{r.Varint(), r.Varint()}, noInts)
	}
	setUnlessBlank(&e.floats, e.size, cell, bounds[float64]{r.Float(), r.Float()}, noFloats)
}

func (q *quantiles) appendCell(dst []byte, cell int) []byte { return q.cells[cell].AppendTo(dst) }

func (q *quantiles) readCell(r *encoding.Reader, cell int) { q.grew(q.cells[cell].Read(r)) }

func (d *distinct) appendCell(dst []byte, cell int) []byte { return d.cells[cell].AppendTo(dst) }

func (d *distinct) readCell(r *encoding.Reader, cell int) { d.grew(d.cells[cell].Read(r)) }

func (h *heatmap) appendCell(dst []byte, cell int) []byte { return h.AppendCell(dst, cell) }

func (h *heatmap) readCell(r *encoding.Reader, cell int) {
	defer h.chargeSince(h.Bytes())
	h.ReadCell(r, cell)
}
