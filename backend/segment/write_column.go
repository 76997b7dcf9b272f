package segment

import (
	"math"
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

// sortedPart is a column's share of a block, in the segment's row order and in memory that may be overwritten.
type sortedPart struct {
	column.Part
	codes []uint32
	bits  []uint64
}

// writeColumns writes a dictionary and the columns that share it.
func (w *writer) writeColumns(names []string, places map[string]place) error {
	w.codes.reset()
	w.bits.reset()
	var texts column.Texts
	var parts []sortedPart
	var ends []int
	for _, name := range names {
		c, err := w.source.Column(name)
		if err != nil {
			return err
		}
		entries, err := c.Dictionary.Entries()
		if err != nil {
			return err
		}
		if parts, err = w.appendSorted(parts, c); err != nil {
			return err
		}
		texts, ends = entries.Texts, append(ends, len(parts))
	}
	w.listNumbers(parts, &texts)
	order := renumber(parts, texts.Len())

	bloom, start := w.writeBloom(names[0], &texts, order), w.offset
	layout := w.writeDictionary(&texts, order)
	for i, first := 0, 0; i < len(names); i, first = i+1, ends[i] {
		written, partsStart := directory{dictionary: layout}, w.offset
		for _, p := range parts[first:ends[i]] {
			stored := w.writePart(&p)
			written.parts, written.chunks = append(written.parts, p.Part), append(written.chunks, stored)
		}
		if len(names) > 1 { // a shared dictionary is large, and most queries of parents do without it
			start = partsStart
		}
		places[names[i]] = place{start: start, bloom: bloom, directory: w.writeChunk(written.appendTo(w.buffer[:0], partsStart))}
	}
	return nil
}

func (w *writer) appendSorted(parts []sortedPart, c *column.Column) ([]sortedPart, error) {
	for _, part := range c.Parts {
		if err := c.Read(part.Block, &w.vector); err != nil {
			return nil, err
		}
		p := sortedPart{Part: part}
		p.codes = permute(&w.codes, w.vector.Codes, w.order[part.Block])
		p.bits = permute(&w.bits, w.vector.Bits, w.order[part.Block])
		if p.Form == column.Constant {
			p.codes = w.codes.take(1)
			p.codes[0] = uint32(p.Min)
		}
		parts = append(parts, p)
	}
	return parts, nil
}

func permute[T any](memory *arena[T], values []T, order []uint16) []T {
	if values == nil {
		return nil
	}
	sorted := memory.take(len(order))
	for i, row := range order {
		sorted[i] = values[row]
	}
	return sorted
}

// renumber drops unused entries and numbers the rest in order of arrival or of first use in the segment,
// whichever packs the codes smaller. It gives the old codes in their new order.
func renumber(parts []sortedPart, entries int) (order []uint32) {
	newCode := make([]uint32, entries+1)
	newCode[0] = math.MaxUint32 // which keeps it out of the order
	var arrivalBits, firstUseBits int
	var frame [encoding.FrameLength]uint32
	for _, p := range parts {
		if p.Form == column.Numbers {
			continue
		}
		before := len(order)
		for _, code := range p.codes {
			if newCode[code] == 0 {
				order = append(order, code)
				newCode[code] = uint32(len(order))
			}
		}
		const sampled = 8 // one frame in so many
		for from := 0; from < len(p.codes); from += sampled * len(frame) {
			some, rows := p.codes[from:min(from+len(frame), len(p.codes))], min(sampled*len(frame), len(p.codes)-from)
			arrivalBits += rows * encoding.RangeOf(some).Width()
			for i, code := range some {
				frame[i] = newCode[code] * min(code, 1)
			}
			if len(order)-before < len(p.codes) { // else they are successive, and free
				firstUseBits += rows * encoding.RangeOf(frame[:len(some)]).Width()
			}
		}
	}
	if newCode[0] = 0; arrivalBits < firstUseBits {
		order = order[:0]
		for code, used := range newCode {
			if used != 0 {
				order = append(order, uint32(code))
				newCode[code] = uint32(len(order))
			}
		}
	}
	for _, p := range parts {
		if p.Form != column.Numbers {
			for i, code := range p.codes {
				p.codes[i] = newCode[code]
			}
		}
	}
	return order
}

// writePart gives the part its exact summary and writes its values, if it is not constant.
func (w *writer) writePart(p *sortedPart) chunk {
	p.Sparse = slices.Contains(p.codes, 0)
	if p.Form == column.Numbers {
		return w.writeChunk(appendNumbers(w.buffer[:0], p))
	}
	bounds := encoding.RangeOf(p.codes)
	if p.Min, p.Max = uint64(bounds.Base+1), uint64(bounds.Greatest); p.Min == p.Max && !p.Sparse {
		p.Form = column.Constant
		return chunk{}
	}
	return w.writeChunk(encoding.AppendCodes(w.buffer[:0], p.codes, uint32(p.Min)))
}

func appendNumbers(dst []byte, p *sortedPart) []byte {
	values := p.bits
	if p.Sparse {
		n := 0
		for row, present := range p.codes {
			values[n] = values[row]
			n += int(present)
		}
		values, dst = values[:n], encoding.AppendPacked(encoding.AppendCount(dst, n), p.codes)
	}
	if p.Tag.Kind() == event.Int {
		ints := column.Ints(values)
		p.Min, p.Max = uint64(slices.Min(ints)), uint64(slices.Max(ints))
		return encoding.AppendInts(dst, ints)
	}
	floats := column.Floats(values)
	p.Min, p.Max = math.Float64bits(slices.Min(floats)), math.Float64bits(slices.Max(floats))
	return encoding.AppendFloats(dst, floats)
}

func readNumbers(r *encoding.Reader, rows int, v *column.Vector) {
	values, n := v.MakeBits(rows), rows
	if v.Sparse {
		n = r.AtMost(rows)
		encoding.ReadPacked(r, v.MakeCodes(rows))
	}
	if v.Tag.Kind() == event.Int {
		encoding.ReadInts(r, column.Ints(values[:n]))
	} else {
		encoding.ReadFloats(r, column.Floats(values[:n]))
	}
	// Each value moves to its row, from the last, which leaves a neighbour's value in rows that have none.
	for row := len(v.Codes) - 1; row >= 0; row-- {
		if n -= int(v.Codes[row]); uint(n) > uint(row) {
			r.Fail("the numbers do not match their rows")
			return
		}
		values[row] = values[n]
	}
}
