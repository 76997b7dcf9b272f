package scan

import (
	"cmp"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/query"
)

// keyReader reads the keys of the rows in a cursor's block, and compares them with fences.
type keyReader struct {
	request *query.Rows
	slots   []int // by order
	nanos   int   // a slot

	hasTimes bool // for this block
	times    [column.MaxBlockRows]uint64
	sides    [column.MaxBlockRows]int8 // by row, as the last comparison left them
	runs     column.RunScratch
}

// fence keeps the rows on one side of a key.
type fence struct {
	key *query.RowKey // nil keeps all
	// side is -1 to keep the rows before the key, and 1 for those after it.
	side    int8
	orEqual bool
	// memos has, by order and code, 2 more than the side of the key's value that the entry is on, or 0.
	memos [query.MaxRowOrders][]int8
}

// moveTo sets the key, or keeps it for another source.
func (f *fence) moveTo(key *query.RowKey) {
	f.key = key
	for i := range f.memos {
		f.memos[i] = f.memos[i][:0]
	}
}

func (f *fence) bytes() (bytes int) {
	for _, m := range f.memos {
		bytes += cap(m)
	}
	return bytes
}

// excludes reports whether the bounds of the block show all its rows to be beyond a fence.
func (k *keyReader) excludes(c *cursor, f *fence) bool {
	beyond := func(order int) bool { return order == -int(f.side) }
	if len(k.slots) == 0 {
		block, second := c.blocks[c.block], f.key.Time/1e9
		return beyond(k.request.CompareTimes(uint64(block.MinSecond), second)) && beyond(k.request.CompareTimes(uint64(block.MaxSecond), second))
	}
	s := c.summary(k.slots[0])
	isBeyond := func(v event.Value) bool {
		return beyond(event.Order(v, f.key.Values[0], k.request.Orders[0].Descending))
	}
	if s.Sparse && !isBeyond(event.Value{}) {
		return false
	}
	return s.Form == column.Absent ||
		s.Form == column.Numbers && isBeyond(event.Value{Bits: s.Min, Tag: s.Tag}) && isBeyond(event.Value{Bits: s.Max, Tag: s.Tag})
}

// keep gives those of rows that a fence keeps. It may use out, in which rows may lie.
func (k *keyReader) keep(c *cursor, f *fence, rows []uint32, out *rowBuffer) ([]uint32, error) {
	if f.key == nil {
		return rows, nil
	} else if len(rows) == 0 || k.excludes(c, f) {
		return nil, nil
	}
	tied, scratch := rows, c.borrow()
	defer c.giveBack(scratch)
	for order := 0; order < len(k.slots) && len(tied) > 0; order++ {
		if err := k.compareColumn(c, f, order, tied); err != nil {
			return nil, err
		}
		tied = k.keepSides(tied, 0, 0, scratch)
	}
	if len(tied) > 0 {
		if err := k.readTimes(c); err != nil {
			return nil, err
		}
		for _, row := range tied {
			k.sides[row] = int8(k.request.CompareTimes(k.times[row], f.key.Time))
		}
	}
	if f.orEqual {
		return k.keepSides(rows, f.side, 0, out), nil
	}
	return k.keepSides(rows, f.side, f.side, out), nil
}

func (k *keyReader) keepSides(rows []uint32, one, other int8, out *rowBuffer) []uint32 {
	n := uint32(0)
	for _, row := range rows {
		side := k.sides[row&rowMask]
		out[n&rowMask] = row
		n += bit(side == one) | bit(side == other)
	}
	return out[:n]
}

// compareColumn notes on which side of the fence's value for an order each row is.
func (k *keyReader) compareColumn(c *cursor, f *fence, order int, rows []uint32) error {
	slot, against, descending := k.slots[order], f.key.Values[order], k.request.Orders[order].Descending
	v, err := c.vector(slot)
	if err != nil {
		return err
	}
	if v.Form == column.Numbers || v.Form == column.Absent {
		k.compareNumbers(v, against, descending, rows)
		return nil
	}
	entries, err := c.dictionary(slot)
	if err != nil {
		return err
	}
	if len(f.memos[order]) == 0 {
		f.memos[order] = encoding.Resize(f.memos[order], entries.Len()+1)
		clear(f.memos[order])
	}
	known := f.memos[order]
	for _, row := range rows {
		code := v.Code(row)
		if known[code] == 0 {
			known[code] = 2 + int8(cmp.Compare(event.Order(entries.At(code), against, descending), 0))
		}
		k.sides[row] = known[code] - 2
	}
	return nil
}

func (k *keyReader) compareNumbers(v *column.Vector, against event.Value, descending bool, rows []uint32) {
	sideOf := func(v event.Value) int8 { return int8(cmp.Compare(event.Order(v, against, descending), 0)) }
	ofNull, ofZero, finite, bound, above := sideOf(event.Value{}), sideOf(event.IntValue(0)), against.IsFinite(), against.Float(), int8(1)
	if descending {
		above = -1
	}
	for _, row := range rows {
		if v.Form == column.Absent || v.Codes != nil && v.Codes[row] == 0 {
			k.sides[row] = ofNull
			continue
		}
		switch number := (event.Value{Bits: v.Bits[row], Tag: v.Tag}); {
		case !finite: // all finite numbers are then on one side
			k.sides[row] = ofZero
		case number.Float() < bound:
			k.sides[row] = -above
		case number.Float() > bound:
			k.sides[row] = above
		default:
			k.sides[row] = sideOf(number)
		}
	}
}

func (k *keyReader) readTimes(c *cursor) error {
	if k.hasTimes {
		return nil
	}
	runs, err := c.Runs(c.block, column.EverySecond, &k.runs)
	if err != nil {
		return err
	}
	v, err := c.vector(k.nanos)
	if err != nil {
		return err
	}
	times := k.times[:c.blocks[c.block].Rows]
	if k.hasTimes = true; v.Form == column.Numbers {
		copy(times, v.Bits)
	} else {
		entries, err := c.dictionary(k.nanos)
		if err != nil {
			return err
		}
		listed := entries.Numbers().Bits
		for row := range times {
			times[row] = listed[v.Code(uint32(row))]
		}
	}
	for _, run := range runs {
		for row := run.From; row < run.To; row++ {
			times[row] += uint64(run.Bucket) * 1e9
		}
	}
	return nil
}

// read fills in a row's key, whose strings are the dictionaries'.
func (k *keyReader) read(c *cursor, row uint32, key *query.RowKey) error {
	key.Values = key.Values[:0]
	for _, slot := range k.slots {
		v, err := c.vector(slot)
		if err != nil {
			return err
		}
		var value event.Value
		if v.Form == column.Numbers {
			value = v.Number(row)
		} else if v.Form != column.Absent {
			entries, err := c.dictionary(slot)
			if err != nil {
				return err
			}
			value = entries.At(v.Code(row))
		}
		key.Values = append(key.Values, value)
	}
	err := k.readTimes(c)
	key.Time = k.times[row]
	return err
}
