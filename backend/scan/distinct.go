package scan

import (
	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/kernel"
	"github.com/spanieldb/spaniel/backend/sketch"
)

type distinct struct {
	sketches[sketch.Distinct]

	// While a worker is in a source, marks has a byte for each code and each of the first cells: 1 if the cell has met
	// the code. Each is hashed once, in settle. Codes for other cells are hashed as they come.
	marks  []byte
	hashes []uint64 // by code
	found  []uint32 // the codes of one cell, in settle
	rows   int      // met in this source
	room   int      // its share of maxMarks
}

// Marks take at most so many bytes for all of a worker's columns, and for each row that has been met.
const maxMarks, marksPerRow = 4 << 20, 64

func (d *distinct) bytes() (int, int) {
	perCell, total := d.sketches.bytes()
	return perCell, total + cap(d.marks) + 4*cap(d.found)
}

func (d *distinct) addNumbers(t *target, tag event.Tag, bits []uint64) {
	for _, p := range t.pieces {
		for _, value := range bits[p.from:p.to] {
			if !d.grew(d.cells[p.cell].Add(event.Value{Bits: value, Tag: tag}.Hash())) {
				return
			}
		}
	}
	for i, cell := range t.cells {
		if !d.grew(d.cells[cell].Add(event.Value{Bits: bits[i], Tag: tag}.Hash())) {
			return
		}
	}
}

// addCodes takes codes of the source's dictionary, which has the hashes.
func (d *distinct) addCodes(t *target, codes []uint32, hashes []uint64, scratch *rowBuffer) {
	d.hashes, d.rows = hashes, d.rows+len(codes)
	width := uint32(len(hashes))
	marked := uint32(min(len(d.cells), min(d.room, marksPerRow*d.rows)/len(hashes)))
	if size := int(marked * width); size > len(d.marks) {
		if size+kernel.Padding > cap(d.marks) {
			grown := min(max(size, 2*cap(d.marks)), d.room) + kernel.Padding
			if !d.growth.allows(grown - cap(d.marks)) {
				return
			}
			d.marks = append(make([]byte, 0, grown), d.marks...)
		}
		d.marks = extend(d.marks, size+kernel.Padding, 0)[:size]
	}
	for _, p := range t.pieces {
		if some := codes[p.from:p.to]; p.cell < marked {
			kernel.Mark(d.marks[p.cell*width:][:width], some)
		} else if !d.grew(d.cells[p.cell].AddIndexed(hashes, lookUp(some, keepPresent(column.AllRows[:len(some)], some, 0, scratch), scratch[:]))) {
			return
		}
	}
	if len(t.cells) > 0 && int(marked) == len(d.cells) {
		places := scratch[:copy(scratch[:], codes)]
		kernel.AddScaled(places, t.cells, width)
		kernel.Mark(d.marks, places)
		return
	}
	for i, cell := range t.cells {
		if code := codes[i]; cell < marked {
			d.marks[cell*width+code] = 1
		} else if code != 0 && !d.grew(d.cells[cell].Add(hashes[code])) {
			return
		}
	}
}

// settle hashes what is marked. It must come before the cells are read, and before codes of another source.
func (d *distinct) settle(pool *bufferPool) {
	wide, found := pool.borrow(), pool.borrow()
	defer pool.giveBack(wide, found)
	for cell, at := 0, 0; at < len(d.marks) && d.growth.err == nil; cell, at = cell+1, at+len(d.hashes) {
		d.found = d.found[:0]
		for first := 1; first < len(d.hashes); first += column.MaxBlockRows {
			n := min(len(d.hashes)-first, column.MaxBlockRows)
			kernel.Unpack(wide[:n], d.marks[at+first:][:n+kernel.Padding], 8)
			some := keepPresent(column.AllRows[:n], wide[:], 0, found)
			d.found = extend(d.found, len(d.found)+len(some), uint32(first))
			kernel.AddScaled(d.found[len(d.found)-len(some):], some, 1)
		}
		d.grew(d.cells[cell].AddIndexed(d.hashes, d.found))
	}
	d.marks, d.hashes, d.rows = d.marks[:0], nil, 0
}

func (d *distinct) merge(other aggregator, moves []move) {
	from := other.(*distinct)
	for _, m := range moves {
		if !d.grew(d.cells[m.to].Merge(&from.cells[m.from])) {
			return
		}
	}
}
