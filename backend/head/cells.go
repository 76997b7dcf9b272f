package head

import (
	"math"
	"slices"
	"unsafe"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// cells is a column's values in one chunk. They start as a constant, become numbers or codes when a
// value differs, and become codes when a type differs. Slices are only appended to or replaced,
// so a copy of the struct stays valid.
type cells struct {
	form  column.Form
	kinds column.KindSet
	count int32 // of values
	next  int32 // the row after the last that has a value
	code  uint32
	// first is the first value. While the form is Constant, code is its code.
	first event.Value
	// least and greatest are the bits of the bounds of Numbers.
	least, greatest uint64
	codes           []uint32
	bits            []uint64
	rows            []uint16 // the row of each value, or nil while they fill the first rows
	chunk           int
}

func appendCharged[T any](h *Head, s []T, item T) []T {
	if before := cap(s); len(s) == before {
		s = column.Reserve(s, 1)
		h.bytes += (cap(s) - before) * int(unsafe.Sizeof(item))
	}
	return append(s, item)
}

// put stores a row's value, unless the row has one in that column. code is v's code, or 0 if it is not yet known.
func (h *Head) put(c *chunk, row int, target *headColumn, v *event.Value, code uint32) {
	var s *cells
	if target.index < len(c.cells) {
		s = c.cells[target.index]
	} else {
		s = c.rareCells[target.index]
	}
	if s == nil {
		s = h.startCells(c, target, v)
	}
	if row < int(s.next) {
		return
	}
	if row > int(s.count) {
		h.noteRow(s, row)
	}
	if s.form == column.Constant && (code != 0 && code != s.code || code == 0 && *v != s.first) {
		h.expandConstant(s)
	}
	if s.form == column.Numbers && (v.Tag != s.first.Tag || !v.IsFinite()) {
		h.numbersToCodes(s, target)
	}
	switch s.form {
	case column.Numbers:
		s.bits = appendCharged(h, s.bits, v.Bits)
		s.widen(v)
	case column.Codes:
		if code == 0 {
			code = h.intern(target, v)
		}
		s.codes = appendCharged(h, s.codes, code)
		s.kinds |= 1 << v.Kind()
	}
	s.count, s.next = s.count+1, int32(row)+1
}

func (s *cells) widen(v *event.Value) {
	if v.Kind() == event.Int {
		s.least, s.greatest = uint64(min(int64(s.least), v.Int())), uint64(max(int64(s.greatest), v.Int()))
	} else if f := math.Float64frombits(v.Bits); f < math.Float64frombits(s.least) {
		s.least = v.Bits
	} else if f > math.Float64frombits(s.greatest) {
		s.greatest = v.Bits
	}
}

func (h *Head) startCells(c *chunk, target *headColumn, v *event.Value) *cells {
	s := &cells{form: column.Constant, kinds: 1 << v.Kind(), code: h.intern(target, v), first: *v, chunk: c.index}
	if v.Kind() == event.String { // v's text belongs to the caller
		s.first.Str = target.dictionary.Text(s.code)
	}
	target.cells = append(target.cells, s)
	h.bytes += cellsBytes
	if target.index >= denseColumns {
		if c.rareCells == nil {
			c.rareCells = map[int]*cells{}
		}
		c.rareCells[target.index] = s
		return s
	}
	if before := cap(c.cells); target.index >= len(c.cells) {
		c.cells = append(c.cells, make([]*cells, target.index+1-len(c.cells))...)
		h.bytes += 8 * (cap(c.cells) - before)
	}
	c.cells[target.index] = s
	return s
}

func (h *Head) noteRow(s *cells, row int) {
	for len(s.rows) < int(s.count) {
		s.rows = appendCharged(h, s.rows, uint16(len(s.rows)))
	}
	s.rows = appendCharged(h, s.rows, uint16(row))
}

func (h *Head) expandConstant(s *cells) {
	if s.first.IsFinite() {
		s.form, s.least, s.greatest = column.Numbers, s.first.Bits, s.first.Bits
		for range s.count {
			s.bits = appendCharged(h, s.bits, s.first.Bits)
		}
		return
	}
	s.form, s.first.Str = column.Codes, ""
	for range s.count {
		s.codes = appendCharged(h, s.codes, s.code)
	}
}

func (h *Head) numbersToCodes(s *cells, target *headColumn) {
	for _, bits := range s.bits {
		s.codes = appendCharged(h, s.codes, h.intern(target, &event.Value{Bits: bits, Tag: s.first.Tag}))
	}
	h.bytes -= 8 * cap(s.bits)
	s.form, s.bits = column.Codes, nil
}

// summary describes the cells within a chunk's first rows. The head keeps no bounds of codes, so it gives the widest.
func (s *cells) summary(rows, entries int) column.Summary {
	sparse := s.rows != nil || int(s.count) < rows
	switch {
	case s.form == column.Constant && !sparse:
		return column.Summary{Form: column.Constant, Min: uint64(s.code), Max: uint64(s.code)}
	case s.form == column.Constant:
		return column.Summary{Form: column.Codes, Min: uint64(s.code), Max: uint64(s.code), Sparse: true}
	case s.form == column.Codes:
		return column.Summary{Form: column.Codes, Min: 1, Max: uint64(entries), Sparse: sparse}
	}
	return column.Summary{Form: column.Numbers, Tag: s.first.Tag, Min: s.least, Max: s.greatest, Sparse: sparse}
}

// read fills v, whose summary is set, with the cells within a chunk's first rows.
func (s *cells) read(rows int, v *column.Vector) {
	if !v.Sparse {
		if s.form == column.Numbers {
			v.Bits = s.bits[:rows]
		} else {
			v.Codes = s.codes[:rows]
		}
		return
	}
	at := s.rows
	if at == nil {
		at = firstRows[:s.count]
	}
	visible, _ := slices.BinarySearch(at, uint16(rows))
	at = at[:visible]
	codes := v.MakeCodes(rows)
	clear(codes)
	switch s.form {
	case column.Numbers:
		bits := v.MakeBits(rows)
		for i, row := range at {
			codes[row], bits[row] = 1, s.bits[i]
		}
	case column.Codes:
		for i, row := range at {
			codes[row] = s.codes[i]
		}
	default:
		for _, row := range at {
			codes[row] = s.code
		}
	}
}

var firstRows = func() (rows [column.MaxBlockRows]uint16) {
	for i := range rows {
		rows[i] = uint16(i)
	}
	return rows
}()
