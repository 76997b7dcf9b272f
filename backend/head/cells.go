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
	// The tag of the first value, and whether that is a finite number.
	tag      event.Tag
	isNumber bool
	count    int32  // of values
	next     int32  // the row after the last that has a value
	code     uint32 // of the first value
	// least and greatest are the bits of the bounds, as a value has them: of numbers, or else of codes.
	least, greatest uint64
	codes           []uint32
	bits            []uint64
	rows            []uint16 // the row of each value, or nil while they fill the first rows
	chunk           int
}

// grow gives s with room for one more item.
func grow[T any](h *Head, s []T) []T {
	grown := column.Reserve(s, 1)
	h.bytes += (cap(grown) - cap(s)) * int(unsafe.Sizeof(*new(T)))
	return grown
}

func appendCharged[T any](h *Head, s []T, item T) []T {
	if len(s) == cap(s) {
		s = grow(h, s)
	}
	return append(s, item)
}

// put stores the listed values in a row, but for those of columns in which the row has one.
func (h *Head) put(c *chunk, row int32, values []uint32) {
	for _, index := range values {
		v := &h.values[index]
		var s *cells
		if int(v.column) < len(c.cells) {
			s = c.cells[v.column]
		}
		if s == nil {
			s = h.findCells(c, v)
		}
		if row != s.count || row != s.next {
			if row < s.next {
				continue
			}
			h.noteRow(s, row)
		}
		if s.form == column.Constant {
			if v.bits == s.least && v.tag == s.tag && v.isNumber == s.isNumber {
				s.count, s.next = s.count+1, row+1
				continue
			}
			h.expandConstant(s)
		}
		if s.form == column.Numbers && v.tag == s.tag && v.isNumber {
			if len(s.bits) == cap(s.bits) {
				s.bits = grow(h, s.bits)
			}
			s.bits = append(s.bits, v.bits)
			s.widen(v.bits)
		} else {
			if s.form == column.Numbers {
				h.numbersToCodes(s, v.column)
			}
			if len(s.codes) == cap(s.codes) {
				s.codes = grow(h, s.codes)
			}
			code := h.codeOf(v)
			s.codes = append(s.codes, code)
			s.kinds |= 1 << v.tag.Kind()
			s.least, s.greatest = min(s.least, uint64(code)), max(s.greatest, uint64(code))
		}
		s.count, s.next = s.count+1, row+1
	}
}

func (s *cells) widen(bits uint64) {
	if s.tag.Kind() == event.Int {
		s.least, s.greatest = uint64(min(int64(s.least), int64(bits))), uint64(max(int64(s.greatest), int64(bits)))
	} else if f := math.Float64frombits(bits); f < math.Float64frombits(s.least) {
		s.least = bits
	} else if f > math.Float64frombits(s.greatest) {
		s.greatest = bits
	}
}

// cellsPerSlab are allocated together. One by one, they would lie scattered among the garbage of requests.
const cellsPerSlab = 128

// findCells gives a chunk's cells for a value that c.cells has none for. If they are new, it is to be their first.
func (h *Head) findCells(c *chunk, v *value) *cells {
	if s := c.rareCells[v.column]; s != nil {
		return s
	}
	if len(h.spareCells) == 0 {
		h.spareCells = make([]cells, cellsPerSlab)
	}
	s := &h.spareCells[0]
	h.spareCells, *s = h.spareCells[1:], cells{
		form: column.Constant, kinds: 1 << v.tag.Kind(), tag: v.tag, isNumber: v.isNumber,
		code: h.codeOf(v), least: v.bits, greatest: v.bits, chunk: c.index,
	}
	target := h.numbered[v.column]
	target.cells = append(target.cells, s)
	h.bytes += cellsBytes
	if v.column >= denseColumns {
		if c.rareCells == nil {
			c.rareCells = map[uint32]*cells{}
		}
		c.rareCells[v.column] = s
		return s
	}
	if before := cap(c.cells); int(v.column) >= len(c.cells) {
		c.cells = append(c.cells, make([]*cells, int(v.column)+1-len(c.cells))...)
		h.bytes += 8 * (cap(c.cells) - before)
	}
	c.cells[v.column] = s
	return s
}

func (h *Head) noteRow(s *cells, row int32) {
	for len(s.rows) < int(s.count) {
		s.rows = appendCharged(h, s.rows, uint16(len(s.rows)))
	}
	if len(s.rows) == cap(s.rows) {
		s.rows = grow(h, s.rows)
	}
	s.rows = append(s.rows, uint16(row))
}

func (h *Head) expandConstant(s *cells) {
	if s.isNumber {
		s.form = column.Numbers
		for range s.count {
			s.bits = appendCharged(h, s.bits, s.least)
		}
		return
	}
	s.form = column.Codes
	for range s.count {
		s.codes = appendCharged(h, s.codes, s.code)
	}
}

func (h *Head) numbersToCodes(s *cells, target uint32) {
	for _, bits := range s.bits {
		s.codes = appendCharged(h, s.codes, h.codeOf(&value{bits: bits, column: target, tag: s.tag}))
	}
	h.bytes -= 8 * cap(s.bits)
	s.form, s.bits, s.least, s.greatest = column.Codes, nil, uint64(slices.Min(s.codes)), uint64(slices.Max(s.codes))
}

// summary describes the cells within a chunk's first rows.
func (s *cells) summary(rows int) column.Summary {
	sparse := s.rows != nil || int(s.count) < rows
	switch {
	case s.form == column.Constant && !sparse:
		return column.Summary{Form: column.Constant, Min: uint64(s.code), Max: uint64(s.code)}
	case s.form == column.Constant:
		return column.Summary{Form: column.Codes, Min: uint64(s.code), Max: uint64(s.code), Sparse: true}
	case s.form == column.Codes:
		return column.Summary{Form: column.Codes, Min: s.least, Max: s.greatest, Sparse: sparse}
	}
	return column.Summary{Form: column.Numbers, Tag: s.tag, Min: s.least, Max: s.greatest, Sparse: sparse}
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
