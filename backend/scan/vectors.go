package scan

import "github.com/spanieldb/spaniel/backend/column"

// rowBuffer has a place for each row of a block.
type rowBuffer = [column.MaxBlockRows]uint32

// rowMask makes it plain to the compiler that a row number is within a rowBuffer.
const rowMask = column.MaxBlockRows - 1

// bufferPool lends buffers to one goroutine.
type bufferPool struct{ spare []*rowBuffer }

// borrow gives a buffer until giveBack.
func (p *bufferPool) borrow() *rowBuffer {
	if len(p.spare) == 0 {
		return new(rowBuffer)
	}
	b := p.spare[len(p.spare)-1]
	p.spare = p.spare[:len(p.spare)-1]
	return b
}

func (p *bufferPool) giveBack(b ...*rowBuffer) { p.spare = append(p.spare, b...) }

// gather gives the values of ascending rows: in place if the rows are adjacent, else in out.
func gather[T any](values []T, rows []uint32, out []T) []T {
	if len(rows) == 0 {
		return nil
	}
	if first, last := rows[0], rows[len(rows)-1]; int(last-first) == len(rows)-1 {
		return values[first : last+1]
	}
	return lookUp(values, rows, out)
}

// lookUp gives the table's item for each index, in out.
func lookUp[T any](table []T, indexes []uint32, out []T) []T {
	out = out[:len(indexes)]
	for i, index := range indexes {
		out[i] = table[index]
	}
	return out
}

func fill[T any](s []T, v T) []T {
	if len(s) > 0 {
		s[0] = v
		for n := 1; n < len(s); n *= 2 {
			copy(s[n:], s[:n])
		}
	}
	return s
}

// codesOf gives the codes of rows, for a vector in any form but Numbers.
func codesOf(v *column.Vector, rows []uint32, out *rowBuffer) []uint32 {
	if v.Form == column.Codes {
		return gather(v.Codes, rows, out[:])
	}
	return fill(out[:len(rows)], uint32(v.Min))
}
