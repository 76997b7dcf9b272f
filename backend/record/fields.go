package record

import (
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

// Hashed makes a string that carries its Digest in its Bits. It is quickest to find while the text is being checked.
func Hashed(text string) event.Value {
	return event.Value{Str: text, Bits: xxh3.HashString(text), Tag: event.Tag(event.String)}
}

// Digest is the bits of a number, or the hash of a string. It is the same in every process.
func Digest(v *event.Value) uint64 {
	if v.Bits == 0 && v.Str != "" {
		return xxh3.HashString(v.Str)
	}
	return v.Bits
}

// fieldTable lists the fields of the open record. It finds most repeats, in constant time whatever the input:
// a field has one slot, and takes it from any other.
type fieldTable struct {
	names  table
	bytes  []byte
	count  int
	slots  []slot
	places []uint32 // of the slots of the fields in hand
	warmed uint32   // keeps the compiler from dropping the reads that fetch those slots
}

type slot struct {
	bits        uint64 // of a number; for a string, its end in the table's bytes and its length
	name        uint32
	indexAndTag uint32 // the tag is the low byte
}

// There are about as many slots as the last record had fields, as far as suits a core's cache.
const minSlots, maxSlots = 1 << 6, 1 << 13

func (t *fieldTable) resetSlots() {
	t.slots = encoding.Resize(t.slots, min(max(1<<bits.Len(uint(t.count)), minSlots), maxSlots))
	clear(t.slots)
}

// appendReferences appends the index of each field, and lists those that are new.
func (t *fieldTable) appendReferences(dst []uint32, names []string, fields []event.Field) []uint32 {
	if len(t.slots) <= t.count && len(t.slots) < maxSlots {
		t.resetSlots()
	}
	t.places = encoding.Resize(t.places, len(fields))
	slots, places, warmed := t.slots, t.places, uint32(0)
	for i := range fields { // this loop waits for all the slots at once
		f, kept := &fields[i], ^uint32(0)
		if f.Kind() != event.String {
			kept = 15 // a name's numbers share 16 slots, so that durations and sizes do not crowd out what repeats
		}
		const spread = 0x9e3779b1
		places[i] = (uint32(Digest(&f.Value))&kept + f.Name*spread) & uint32(len(slots)-1)
		warmed += slots[places[i]].name
	}
	t.warmed = warmed
	for i := range fields {
		f, s := &fields[i], &slots[places[i]]
		if s.name == f.Name && event.Tag(s.indexAndTag) == f.Tag && t.hasValue(s, f) {
			dst = append(dst, s.indexAndTag>>8)
			continue
		}
		dst = append(dst, uint32(t.count))
		s.bits, s.name, s.indexAndTag = t.list(names, f), f.Name, uint32(t.count<<8)|uint32(f.Tag)
		t.count++
	}
	return dst
}

func (t *fieldTable) hasValue(s *slot, f *event.Field) bool {
	if end := uint32(s.bits >> 32); f.Kind() == event.String {
		return string(t.bytes[end-uint32(s.bits):end]) == f.Str
	}
	return s.bits == f.Bits
}

// list appends a field, and gives the bits of its slot.
func (t *fieldTable) list(names []string, f *event.Field) uint64 {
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
	t.bytes = b
	return bits
}

// drain appends the names and the fields to dst, and empties the table.
func (t *fieldTable) drain(dst []byte) []byte {
	dst = append(encoding.AppendCount(t.names.drain(dst), t.count), t.bytes...)
	t.resetSlots()
	t.bytes, t.count = t.bytes[:0], 0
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
