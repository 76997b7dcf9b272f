package record

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

// fieldTable lists the fields of the open record. It finds most repeats, in constant time whatever the input:
// a field has one slot, and takes it from any other.
type fieldTable struct {
	names  table
	bytes  []byte
	listed []listedField
	slots  []uint32 // indexes of listed, of which some are left from earlier records
}

type listedField struct {
	bits uint64 // of a number; for a string, its end in the table's bytes and its length
	name uint32
	tag  event.Tag
}

// The slots grow with a record's fields, as far as suits a core's cache.
const minSlots, maxSlots = 1 << 6, 1 << 14

// appendReferences appends the index of each field, and lists those that are new.
func (t *fieldTable) appendReferences(dst []uint32, names []string, fields []event.Field) []uint32 {
	if len(t.slots) <= len(t.listed) && len(t.slots) < maxSlots {
		t.slots = make([]uint32, max(4*len(t.slots), minSlots))
	}
	mask := uint64(len(t.slots) - 1)
	for i := range fields {
		f := &fields[i]
		// A name's numbers share 16 slots, so that durations and sizes do not crowd out what repeats.
		hash, isText := f.Bits&15, f.Kind() == event.String
		if isText {
			hash = xxh3.HashString(f.Str)
		}
		const spread = 0x9e3779b1
		slot := &t.slots[(hash+uint64(f.Name)*spread)&mask]
		if index := *slot; int(index) < len(t.listed) {
			known := &t.listed[index]
			if known.name == f.Name && known.tag == f.Tag && (!isText && known.bits == f.Bits || isText && t.text(known) == f.Str) {
				dst = append(dst, index)
				continue
			}
		}
		*slot = uint32(len(t.listed))
		dst = append(dst, *slot)
		t.list(names, f)
	}
	return dst
}

func (t *fieldTable) text(f *listedField) string {
	end := uint32(f.bits >> 32)
	return encoding.AsString(t.bytes[end-uint32(f.bits) : end])
}

func (t *fieldTable) list(names []string, f *event.Field) {
	if !t.names.has(f.Name) {
		t.names.add(f.Name)
		t.names.bytes = encoding.AppendText(t.names.bytes, names[f.Name])
	}
	b, bits := append(binary.AppendUvarint(t.bytes, uint64(t.names.numbers[f.Name]-1)), byte(f.Tag)), f.Bits
	switch f.Kind() {
	case event.String:
		b = encoding.AppendText(b, f.Str)
		bits = uint64(len(b))<<32 | uint64(len(f.Str))
	case event.Float:
		b = binary.LittleEndian.AppendUint64(b, f.Bits)
	default:
		b = binary.AppendVarint(b, f.Int())
	}
	t.bytes, t.listed = b, append(t.listed, listedField{bits, f.Name, f.Tag})
}

// drain appends the names and the fields to dst, and empties the table.
func (t *fieldTable) drain(dst []byte) []byte {
	dst = append(encoding.AppendCount(t.names.drain(dst), len(t.listed)), t.bytes...)
	t.bytes, t.listed = t.bytes[:0], t.listed[:0]
	return dst
}

// readFields reads what drain wrote.
func (b *Batch) readFields(r *encoding.Reader) {
	b.Names = encoding.Resize(b.Names, r.Count())
	for i := range b.Names {
		b.Names[i] = r.Text()
	}
	b.Fields = encoding.Resize(b.Fields, r.Count())
	for i := range b.Fields {
		f := &b.Fields[i]
		f.Name = uint32(r.AtMost(len(b.Names) - 1))
		if f.Tag = event.Tag(r.Byte()); !f.Tag.Valid() {
			r.Fail("a value has an unknown tag")
			return
		}
		switch f.Kind() {
		case event.String:
			f.Str, f.Bits = r.Text(), 0
		case event.Float:
			f.Str, f.Bits = "", r.Uint64()
		default:
			f.Str, f.Bits = "", uint64(r.Varint())
		}
	}
}
