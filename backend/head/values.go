package head

import (
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/record"
)

// adding is the memory with which a batch is added. Only the writer uses it.
type adding struct {
	stored record.Batch
	// By index in the batch. After the values of its fields come those that the head gives each row.
	named   []*headColumn
	values  []value
	origins []*dataset
	places  []place

	texts column.Texts
	steps int
}

// The values that the head gives each row.
const (
	ownNanos = iota
	ownArrival
	ownTwin
	ownValues
)

// value is a field that has been looked up, once for all the rows of a batch that have it.
type value struct {
	bits     uint64 // of a finite number, or else the code
	column   uint32
	code     uint32 // 0 for a number until it is needed
	tag      event.Tag
	isNumber bool
	purpose  purpose
}

// place is what is settled of a row before its values are stored.
type place struct {
	twin int64
	next int32 // the batch's next row in the same chunk
}

func number(c *headColumn, n int64) value {
	return value{bits: uint64(n), column: c.index, tag: event.Tag(event.Int), isNumber: true}
}

// lookUp finds the column of each of a batch's fields, and the code of each that is no finite number.
func (h *Head) lookUp(batch *record.Batch, arrival int64) {
	h.named, h.origins = encoding.Resize(h.named, len(batch.Names)), encoding.Resize(h.origins, len(batch.Origins))
	clear(h.named)
	clear(h.origins)
	h.values = encoding.Resize(h.values, len(batch.Fields)+ownValues)
	own := h.values[len(batch.Fields):]
	own[ownNanos], own[ownArrival] = number(h.column(event.Nanos), 0), number(h.column(event.Arrival), arrival)
	for i := range batch.Fields {
		f, v := &batch.Fields[i], &h.values[i]
		c := h.named[f.Name]
		if c == nil {
			c = h.column(batch.Names[f.Name])
			h.named[f.Name] = c
		}
		v.bits, v.column, v.code, v.tag, v.isNumber, v.purpose = f.Bits, c.index, 0, f.Tag, f.IsFinite(), plain
		if f.Tag.Role() == event.Builtin {
			v.purpose = c.purpose
		}
		if f.Kind() == event.String {
			c.unknown = append(c.unknown, uint32(i))
		} else if !v.isNumber {
			v.bits = uint64(h.codeOf(v))
		}
	}
	for _, c := range h.named {
		if c != nil {
			h.internUnknown(batch, c)
		}
	}
}

// internUnknown looks up a column's strings in groups, since a large dictionary makes each wait for memory.
func (h *Head) internUnknown(batch *record.Batch, c *headColumn) {
	const worthWarming = 8
	for some := range slices.Chunk(c.unknown, column.WarmBatch) {
		if t := &h.texts; len(some) >= worthWarming {
			t.Data, t.Ends = t.Data[:0], append(t.Ends[:0], 0)
			for _, i := range some {
				t.Data = append(t.Data, batch.Fields[i].Str...)
				t.Ends = append(t.Ends, uint32(len(t.Data)))
			}
			c.dictionary.Warm(t, column.AllRows[1:len(t.Ends)])
		}
		for _, i := range some {
			v := &h.values[i]
			v.code = h.intern(c, v.tag, batch.Fields[i].Str)
			v.bits = uint64(v.code)
			h.pace()
		}
	}
	c.unknown = c.unknown[:0]
}

// codeOf gives a value's code, which a string always has.
func (h *Head) codeOf(v *value) uint32 {
	if v.code == 0 {
		h.spell(v)
	}
	return v.code
}

func (h *Head) spell(v *value) {
	v.code = h.intern(h.numbered[v.column], v.tag, event.Value{Bits: v.bits, Tag: v.tag}.Text())
}

func (h *Head) intern(c *headColumn, tag event.Tag, text string) uint32 {
	known := c.dictionary.Len()
	code := c.dictionary.Intern(tag, text)
	if int(code) > known {
		h.bytes += len(text)*3/2 + 32 // with the slack of doubling
	}
	return code
}
