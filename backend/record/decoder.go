package record

import (
	"time"

	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

// Decoder reads records into memory that it reuses. It is not safe for concurrent use.
type Decoder struct {
	batch  event.Batch
	body   []byte
	fields []event.Field
}

// Decode gives a record's rows, which are valid until the next call, and the time at which they arrived.
// Its errors wrap encoding.ErrCorrupt or encoding.ErrVersion.
func (d *Decoder) Decode(record []byte) (batch *event.Batch, arrival time.Time, err error) {
	r, err := format.Open(record)
	if err != nil {
		return nil, arrival, err
	}
	arrival = time.UnixMilli(r.Varint())
	if d.body = r.Decompress(d.body[:0]); r.Err() != nil {
		return nil, arrival, r.Err()
	}
	r, batch = encoding.NewReader(d.body), &d.batch
	d.fields = encoding.Resize(d.fields, r.Count())[:0]
	batch.Names = encoding.Resize(batch.Names, r.Count())
	for i := range batch.Names {
		batch.Names[i] = r.Text()
	}
	batch.Origins = encoding.Resize(batch.Origins, r.Count())
	for i := range batch.Origins {
		batch.Origins[i] = event.Origin{Dataset: r.Text(), Fields: d.readFields(r)}
	}
	batch.Rows = encoding.Resize(batch.Rows, r.Count())
	var lastTime uint64
	for i := range batch.Rows {
		class := r.Byte()
		row := event.Row{Class: event.Class(class &^ hasFingerprint)}
		if class&hasFingerprint != 0 {
			copy(row.Fingerprint[:], r.Bytes(len(row.Fingerprint)))
		}
		if row.Class > event.Annotation {
			r.Fail("a row has an unknown class")
		}
		row.Origin = uint32(r.AtMost(len(batch.Origins) - 1))
		lastTime += uint64(r.Varint())
		row.Time, row.Fields = lastTime, d.readFields(r)
		batch.Rows[i] = row
	}
	return batch, arrival, r.Err()
}

func (d *Decoder) readFields(r *encoding.Reader) []event.Field {
	start := len(d.fields)
	d.fields = d.fields[:start+r.AtMost(cap(d.fields)-start)]
	fields := d.fields[start:]
	for i := range fields {
		f := event.Field{Name: uint32(r.AtMost(len(d.batch.Names) - 1))}
		if f.Tag = event.Tag(r.Byte()); !f.Tag.Valid() {
			r.Fail("a value has an unknown tag")
			return nil
		}
		switch f.Kind() {
		case event.String:
			f.Str = r.Text()
		case event.Float:
			f.Bits = r.Uint64()
		default:
			f.Bits = uint64(r.Varint())
		}
		fields[i] = f
	}
	return fields
}
