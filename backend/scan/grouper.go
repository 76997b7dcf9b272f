package scan

import (
	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// maxCombinations bounds the memo from combined codes to groups, which is cleared for each source.
const maxCombinations = 1 << 18

// grouper finds the groups of rows for one worker. It looks at a value once for each source:
// after that, codes lead to groups through memos.
type grouper struct {
	groups *groups
	slots  []int // by breakdown

	// For the current source. The memos are empty until they are needed.
	keyOfCode    []memo   // by breakdown
	strides      []uint32 // by breakdown, its code's multiplier in a combination; nil if codes are not combined
	combinations int
	groupOf      memo // by combination

	vectors []*column.Vector // by breakdown, for the current block
}

func newGrouper(g *groups, slots []int) grouper {
	return grouper{groups: g, slots: slots, keyOfCode: make([]memo, len(slots)), vectors: make([]*column.Vector, len(slots))}
}

func (g *grouper) enter(c *cursor) {
	g.strides, g.combinations, g.groupOf = make([]uint32, len(g.slots)), 1, g.groupOf[:0]
	for i, slot := range g.slots {
		g.keyOfCode[i] = g.keyOfCode[i][:0]
		if c.columns[slot] != nil && g.strides != nil {
			g.strides[i] = uint32(g.combinations)
			if g.combinations *= c.columns[slot].Dictionary.Len() + 1; g.combinations > maxCombinations || len(g.slots) == 1 {
				g.strides = nil
			}
		}
	}
}

func (g *grouper) bytes() int {
	bytes := 4 * cap(g.groupOf)
	for _, table := range g.keyOfCode {
		bytes += 4 * cap(table)
	}
	return bytes
}

// find gives the group of each row in out, or nil and the one group of them all.
func (g *grouper) find(c *cursor, rows []uint32, out *rowBuffer) (each []uint32, one uint32, err error) {
	varying, numbers := false, false
	for i, slot := range g.slots {
		if g.vectors[i], err = c.vector(slot); err != nil {
			return nil, 0, err
		}
		form := g.vectors[i].Form
		varying, numbers = varying || form == column.Codes, numbers || form == column.Numbers
	}
	switch {
	case !varying && !numbers:
		_, err = g.findByKeys(c, rows[:1], out)
		return nil, out[0], err
	case !numbers && g.strides != nil:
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
	return g.groupOf.translate(g.combine(rows, combined, scratch), out, &c.bufferPool, func(positions []uint32) error {
		found, err := g.findByKeys(c, lookUp(rows, positions, positions), scratch)
		copy(positions, found)
		return err
	})
}

// combine gives the combination of each row's codes, in out.
func (g *grouper) combine(rows []uint32, out, scratch *rowBuffer) []uint32 {
	constant := uint32(0)
	for i, v := range g.vectors {
		if v.Form != column.Codes {
			constant += v.Code(0) * g.strides[i]
		}
	}
	combinations := fill(out[:len(rows)], constant)
	for i, v := range g.vectors {
		if v.Form == column.Codes {
			addScaled(combinations, gather(v.Codes, rows, scratch[:]), g.strides[i])
		}
	}
	return combinations
}

func addScaled(sums, codes []uint32, stride uint32) {
	sums = sums[:len(codes)]
	for i, code := range codes {
		sums[i] += code * stride
	}
}

func (g *grouper) findByKeys(c *cursor, rows []uint32, out *rowBuffer) ([]uint32, error) {
	return g.groups.find(len(rows), out, &c.bufferPool, func(breakdown int, keys []uint32) error {
		switch v := g.vectors[breakdown]; v.Form {
		case column.Absent:
			clear(keys)
		case column.Numbers:
			for i, row := range rows {
				keys[i] = g.groups.numberKey(breakdown, v.Number(row))
			}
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
	slot, known, scratch := g.slots[breakdown], &g.keyOfCode[breakdown], c.borrow()
	defer c.giveBack(scratch)
	if len(*known) == 0 {
		known.resetForCodes(c.columns[slot].Dictionary.Len())
	}
	codes := codesOf(g.vectors[breakdown], rows, scratch)
	return known.translate(codes, keys, &c.bufferPool, func(positions []uint32) error {
		entries, err := c.dictionary(slot)
		if err == nil {
			typed := func(code uint32) bool { return entries.Tags[code].Kind() != event.String }
			g.groups.replaceByKeys(breakdown, &entries.Texts, lookUp(codes, positions, positions), typed)
		}
		return err
	})
}
