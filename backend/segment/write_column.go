package segment

import (
	"math"
	"math/bits"
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

// maxListedNumbers is the most distinct numbers for which a column is stored as codes.
// Such columns, like a status code, are what people group by, and codes group fastest.
const maxListedNumbers = 256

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

// listNumbers turns all parts of numbers into codes for new entries of texts, if there are few distinct ones
// and they repeat.
func (w *writer) listNumbers(parts []sortedPart, texts *column.Texts) {
	type number struct {
		bits uint64
		tag  uint64
	}
	codeOf, values := map[number]uint32{}, 0
	var listed []event.Value
	converted := make([][]uint32, len(parts))
	for i, p := range parts {
		if p.Form != column.Numbers {
			continue
		}
		converted[i] = w.codes.take(len(p.bits))
		for row, value := range p.bits {
			var code uint32
			if key := (number{value, uint64(p.Tag)}); p.codes == nil || p.codes[row] != 0 {
				if code, values = codeOf[key], values+1; code == 0 {
					if listed = append(listed, event.Value{Bits: value, Tag: p.Tag}); len(listed) > maxListedNumbers {
						return
					}
					code = uint32(texts.Len() + len(listed))
					codeOf[key] = code
				}
			}
			converted[i][row] = code
		}
	}
	if len(listed) == 0 || values < 4*len(listed) {
		return
	}
	texts.Tags, texts.Ends, texts.Data = slices.Clip(texts.Tags), slices.Clip(texts.Ends), slices.Clip(texts.Data)
	for _, v := range listed {
		texts.Data = append(texts.Data, v.Text()...)
		texts.Tags, texts.Ends = append(texts.Tags, v.Tag), append(texts.Ends, uint32(len(texts.Data)))
	}
	for i, codes := range converted {
		if codes != nil {
			parts[i].Form, parts[i].Tag, parts[i].codes, parts[i].bits = column.Codes, 0, codes, nil
		}
	}
}

// renumber drops unused entries and numbers the rest in order of arrival or of first use in the segment,
// whichever packs the codes smaller. It gives the old codes in their new order.
func renumber(parts []sortedPart, entries int) (order []uint32) {
	newCode := make([]uint32, entries+1)
	var arrivalBits, firstUseBits int
	for _, p := range parts {
		if p.Form == column.Numbers {
			continue
		}
		before, old, renumbered := len(order), emptyRange, emptyRange
		for _, code := range p.codes {
			if code != 0 && newCode[code] == 0 {
				order = append(order, code)
				newCode[code] = uint32(len(order))
			}
			old, renumbered = old.with(code), renumbered.with(newCode[code])
		}
		arrivalBits += len(p.codes) * old.width()
		if len(order)-before < len(p.codes) { // else they are successive, and free
			firstUseBits += len(p.codes) * renumbered.width()
		}
	}
	if arrivalBits < firstUseBits {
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

// codeRange bounds codes other than 0.
type codeRange struct{ belowLeast, greatest uint32 }

var emptyRange = codeRange{belowLeast: math.MaxUint32}

func (r codeRange) with(code uint32) codeRange {
	return codeRange{min(r.belowLeast, code-1), max(r.greatest, code)}
}

func (r codeRange) width() int { return bits.Len32(r.greatest - r.belowLeast) }

// writePart gives the part its exact summary and writes its values, if it is not constant.
func (w *writer) writePart(p *sortedPart) chunk {
	p.Sparse = slices.Contains(p.codes, 0)
	if p.Form == column.Numbers {
		return w.writeChunk(appendNumbers(w.buffer[:0], p))
	}
	bounds := emptyRange
	for _, code := range p.codes {
		bounds = bounds.with(code)
	}
	if p.Min, p.Max = uint64(bounds.belowLeast+1), uint64(bounds.greatest); p.Min == p.Max && !p.Sparse {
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
