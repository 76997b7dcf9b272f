package scan

import (
	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

// maxCombinations bounds the table from combined codes to groups, which is cleared for each source.
const maxCombinations = 1 << 18

// grouper finds the groups of rows for one worker. It looks at a value once for each source:
// after that, codes lead to groups through arrays, whose items are one more than the key or group, or 0.
type grouper struct {
	groups *groups
	slots  []int // by breakdown

	// For the current source.
	keyOfCode   [][]uint32 // by breakdown; empty until needed
	strides     []uint32   // by breakdown, its code's multiplier in a combination; nil if there are too many
	combination int        // the number of combinations
	groupOf     []uint32   // by combination; empty until needed

	// For the current block, by breakdown.
	vectors []*column.Vector
	keys    []uint32
}

func newGrouper(g *groups, slots []int) grouper {
	n := len(slots)
	return grouper{groups: g, slots: slots, keyOfCode: make([][]uint32, n), vectors: make([]*column.Vector, n), keys: make([]uint32, n)}
}

func (g *grouper) enter(c *cursor) {
	g.strides, g.combination, g.groupOf = make([]uint32, len(g.slots)), 1, g.groupOf[:0]
	for i, slot := range g.slots {
		g.keyOfCode[i] = g.keyOfCode[i][:0]
		if c.columns[slot] != nil && g.strides != nil {
			g.strides[i] = uint32(g.combination)
			if g.combination *= c.columns[slot].Dictionary.Len() + 1; g.combination > maxCombinations && len(g.slots) > 1 {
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

func zeroed(table []uint32, n int) []uint32 {
	table = encoding.Resize(table, n)
	clear(table)
	return table
}

// find gives the group of each row in out, or nil and the one group of them all.
func (g *grouper) find(c *cursor, rows []uint32, out *rowBuffer) (each []uint32, one uint32, err error) {
	varying, numbers := 0, false
	for i, slot := range g.slots {
		if g.vectors[i], err = c.vector(slot); err != nil {
			return nil, 0, err
		}
		if form := g.vectors[i].Form; form == column.Codes || form == column.Numbers {
			varying, numbers = varying+1, numbers || form == column.Numbers
		}
	}
	switch {
	case varying == 0:
		one, err = g.groupOfRow(c, rows[0])
		return nil, one, err
	case !numbers && g.strides != nil:
		each, err = g.findByCombination(c, rows, out)
		return each, 0, err
	}
	each = out[:len(rows)]
	for i, row := range rows {
		if each[i], err = g.groupOfRow(c, row); err != nil {
			return nil, 0, err
		}
	}
	return each, 0, nil
}

func (g *grouper) findByCombination(c *cursor, rows []uint32, out *rowBuffer) ([]uint32, error) {
	if len(g.groupOf) == 0 {
		g.groupOf = zeroed(g.groupOf, g.combination)
	}
	combinations, each := g.combine(c, rows, out), out[:len(rows)]
	for i := 0; ; i++ {
		if i += translate(combinations[i:], g.groupOf, each[i:]); i == len(rows) {
			return each, nil
		}
		group, err := g.groupOfRow(c, rows[i])
		if err != nil {
			return nil, err
		}
		g.groupOf[combinations[i]] = group + 1
		each[i] = group
	}
}

// combine gives the combination of each row's codes.
func (g *grouper) combine(c *cursor, rows []uint32, out *rowBuffer) []uint32 {
	if len(g.vectors) == 1 {
		return gather(g.vectors[0].Codes, rows, out[:])
	}
	constant := uint32(0)
	for i, v := range g.vectors {
		if v.Form != column.Codes {
			constant += v.Code(0) * g.strides[i]
		}
	}
	combinations, scratch := fill(out[:len(rows)], constant), c.borrow()
	defer c.giveBack(scratch)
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

// translate looks indexes up until it meets one that the table lacks, and says how many it did.
func translate(indexes, table, out []uint32) int {
	out = out[:len(indexes)]
	for i, index := range indexes {
		item := table[index]
		if item == 0 {
			return i
		}
		out[i] = item - 1
	}
	return len(indexes)
}

func (g *grouper) groupOfRow(c *cursor, row uint32) (_ uint32, err error) {
	for i, v := range g.vectors {
		if v.Form == column.Numbers {
			g.keys[i] = g.groups.numberKey(i, v.Number(row))
		} else if g.keys[i], err = g.codeKey(c, i, v.Code(row)); err != nil {
			return 0, err
		}
	}
	return g.groups.group(g.keys), nil
}

func (g *grouper) codeKey(c *cursor, breakdown int, code uint32) (uint32, error) {
	table := g.keyOfCode[breakdown]
	if code == 0 {
		return 0, nil
	} else if len(table) > 0 && table[code] != 0 {
		return table[code], nil
	}
	entries, err := c.dictionary(g.slots[breakdown])
	if err != nil {
		return 0, err
	}
	key := g.groups.key(breakdown, entries.Text(code), entries.Tags[code].Kind() != event.String)
	if len(g.slots) > 1 { // else groupOf remembers it
		if len(table) == 0 {
			g.keyOfCode[breakdown] = zeroed(table, entries.Len()+1)
		}
		g.keyOfCode[breakdown][code] = key
	}
	return key, nil
}
