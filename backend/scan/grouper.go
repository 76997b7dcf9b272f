package scan

import (
	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/kernel"
)

// maxCombinations bounds the tables by combination of codes, which are cleared for each source.
const maxCombinations = 1 << 20

// grouper finds the groups of rows for one worker. It looks at a value once for each source:
// after that, codes lead to groups through memos.
type grouper struct {
	groups *groups
	slots  []int // by breakdown

	// For the current source. The memos are empty until they are needed.
	keyOfCode    []memo   // by breakdown
	strides      []uint32 // by breakdown, its code's multiplier in a combination
	combinations int      // more than maxCombinations if codes are not combined
	entries      int      // of all the dictionaries
	groupOf      memo     // by combination

	vectors []*column.Vector // by breakdown, for the current block
}

func newGrouper(g *groups, slots []int) grouper {
	return grouper{groups: g, slots: slots, keyOfCode: make([]memo, len(slots)), vectors: make([]*column.Vector, len(slots))}
}

func (g *grouper) enter(c *cursor) {
	g.strides, g.combinations, g.entries, g.groupOf = g.strides[:0], 1, 0, g.groupOf[:0]
	for i, slot := range g.slots {
		g.keyOfCode[i], g.strides = g.keyOfCode[i][:0], append(g.strides, uint32(g.combinations))
		if c.columns[slot] != nil {
			n := c.columns[slot].Dictionary.Len()
			g.combinations, g.entries = min(g.combinations*(n+1), maxCombinations+1), g.entries+n
		}
	}
}

// over gives a grouper for the same source and other groups.
func (g *grouper) over(other *groups) *grouper {
	same := newGrouper(other, g.slots)
	same.strides, same.combinations = g.strides, g.combinations
	return &same
}

func (g *grouper) bytes() int {
	bytes := 4 * cap(g.groupOf)
	for _, table := range g.keyOfCode {
		bytes += 4 * cap(table)
	}
	return bytes
}

// read reads the breakdowns of the current block, and gives the most general of their forms.
func (g *grouper) read(c *cursor) (form column.Form, err error) {
	for i, slot := range g.slots {
		if g.vectors[i], err = c.vector(slot); err != nil {
			return form, err
		}
		form = max(form, g.vectors[i].Form)
	}
	return form, nil
}

// find gives the group of each row in out, or nil and the one group of them all.
func (g *grouper) find(c *cursor, rows []uint32, out *rowBuffer) (each []uint32, one uint32, err error) {
	const mostInMemo = 1 << 18
	switch form, err := g.read(c); {
	case err != nil:
		return nil, 0, err
	case form < column.Codes:
		_, err = g.findByKeys(c, rows[:1], out)
		return nil, out[0], err
	case form == column.Codes && len(g.slots) > 1 && g.combinations <= mostInMemo:
		return out[:len(rows)], 0, g.findByCombination(c, rows, out[:len(rows)])
	}
	each, err = g.findByKeys(c, rows, out)
	return each, 0, err
}

func (g *grouper) findByCombination(c *cursor, rows, out []uint32) error {
	if len(g.groupOf) == 0 {
		g.groupOf.reset(g.combinations)
	}
	combined, scratch := c.borrow(), c.borrow()
	defer c.giveBack(combined, scratch)
	return g.groupOf.translate(g.combine(c, rows, combined), out, &c.bufferPool, func(positions []uint32) error {
		found, err := g.findByKeys(c, lookUp(rows, positions, positions), scratch)
		copy(positions, found)
		return err
	})
}

// combine gives the combination of each row's codes, in out.
func (g *grouper) combine(c *cursor, rows []uint32, out *rowBuffer) []uint32 {
	const combinedPerGathered = 4 // rows in the same time
	if reach := int(rows[len(rows)-1]) + 1; combinedPerGathered*len(rows) > reach {
		// No row is before its place, so none is overwritten before it is read.
		return append(out[:0], gather(g.combineAll(reach, out), rows, out[:])...)
	}
	scratch := c.borrow()
	defer c.giveBack(scratch)
	return g.sumCodes(out[:len(rows)], func(codes []uint32) []uint32 { return gather(codes, rows, scratch[:]) })
}

// combineAll gives the combinations of a block's first rows, which may be in out and must not be changed.
func (g *grouper) combineAll(rows int, out *rowBuffer) []uint32 {
	if len(g.vectors) == 1 {
		return g.vectors[0].Codes[:rows]
	}
	return g.sumCodes(out[:rows], func(codes []uint32) []uint32 { return codes[:rows] })
}

func (g *grouper) sumCodes(out []uint32, pick func(codes []uint32) []uint32) []uint32 {
	constant := uint32(0)
	for i, v := range g.vectors {
		if v.Form != column.Codes {
			constant += v.Code(0) * g.strides[i]
		}
	}
	fill(out, constant)
	for i, v := range g.vectors {
		if v.Form == column.Codes {
			kernel.AddScaled(out, pick(v.Codes), g.strides[i])
		}
	}
	return out
}

// findOfCombinations gives the group of each of some ascending combinations, in out.
func (g *grouper) findOfCombinations(c *cursor, combinations []uint32, out *rowBuffer) ([]uint32, error) {
	codes := c.borrow()
	defer c.giveBack(codes)
	return g.groups.find(len(combinations), out, &c.bufferPool, func(breakdown int, keys []uint32) error {
		source := c.columns[g.slots[breakdown]]
		switch {
		case source == nil:
			clear(keys)
			return nil
		case len(g.slots) == 1: // no code comes twice
			copy(keys, combinations)
			return g.replaceByKeys(c, breakdown, keys)
		}
		for i, combination := range combinations {
			codes[i] = combination / g.strides[breakdown] % uint32(source.Dictionary.Len()+1)
		}
		return g.translate(c, breakdown, codes[:len(keys)], keys)
	})
}

func (g *grouper) findByKeys(c *cursor, rows []uint32, out *rowBuffer) ([]uint32, error) {
	return g.groups.find(len(rows), out, &c.bufferPool, func(breakdown int, keys []uint32) error {
		switch v := g.vectors[breakdown]; v.Form {
		case column.Absent:
			clear(keys)
		case column.Numbers:
			g.groups.keysOfNumbers(breakdown, v, rows, keys)
		case column.Constant:
			err := g.keysOfCodes(c, breakdown, rows[:1], keys)
			fill(keys, keys[0])
			return err
		default:
			return g.keysOfCodes(c, breakdown, rows, keys)
		}
		return nil
	})
}

func (g *grouper) keysOfCodes(c *cursor, breakdown int, rows, keys []uint32) error {
	scratch := c.borrow()
	defer c.giveBack(scratch)
	return g.translate(c, breakdown, codesOf(g.vectors[breakdown], rows, scratch), keys)
}

func (g *grouper) translate(c *cursor, breakdown int, codes, keys []uint32) error {
	known := &g.keyOfCode[breakdown]
	if len(*known) == 0 {
		known.resetForCodes(c.columns[g.slots[breakdown]].Dictionary.Len())
	}
	return known.translate(codes, keys, &c.bufferPool, func(positions []uint32) error {
		return g.replaceByKeys(c, breakdown, lookUp(codes, positions, positions))
	})
}

func (g *grouper) replaceByKeys(c *cursor, breakdown int, codes []uint32) error {
	entries, err := c.dictionary(g.slots[breakdown])
	if err == nil {
		g.groups.replaceCodes(breakdown, entries, codes)
	}
	return err
}
