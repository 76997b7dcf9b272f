package scan

import (
	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/kernel"
)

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

// item is what vectors hold.
type item interface{ ~uint32 | ~uint64 | ~float64 }

// gather gives the values of ascending rows: in place if the rows are adjacent, else in out.
func gather[T item](values []T, rows []uint32, out []T) []T {
	if isAdjacent(rows) {
		return values[rows[0]:][:len(rows)]
	}
	return lookUp(values, rows, out)
}

func lookUp[T item](table []T, indexes []uint32, out []T) []T {
	return kernel.LookUp(table, indexes, out)
}

func fill[T any](s []T, v T) []T {
	if len(s) > 0 {
		s[0] = v
		repeat(s, 1)
	}
	return s
}

// repeat fills s with its first n items.
func repeat[T any](s []T, n int) {
	for ; n < len(s); n *= 2 {
		copy(s[n:], s[:n])
	}
}

// codesOf gives the codes of rows, for a vector in any form but Numbers.
func codesOf(v *column.Vector, rows []uint32, out *rowBuffer) []uint32 {
	if v.Form == column.Codes {
		return gather(v.Codes, rows, out[:])
	}
	return fill(out[:len(rows)], uint32(v.Min))
}
