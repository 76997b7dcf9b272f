package record

import "github.com/spanieldb/spaniel/backend/event"

// Batch is the rows of a record. Most fields that several rows have are listed once, and so are looked up once.
type Batch struct {
	Names   []string
	Fields  []event.Field
	Origins []Origin
	Rows    []Row

	references []uint32
}

// Origin is an event.Origin whose fields index Batch.Fields.
type Origin struct {
	Dataset string
	Fields  []uint32
}

// Row is an event.Row whose fields index Batch.Fields.
type Row struct {
	Time        uint64
	Fields      []uint32
	Origin      uint32
	Class       event.Class
	Fingerprint event.Fingerprint
}

// Fill makes b the rows of another batch, whose names and strings it shares.
func (b *Batch) Fill(from *event.Batch) {
	b.Names, b.Fields, b.Origins, b.Rows, b.references = from.Names, b.Fields[:0], b.Origins[:0], b.Rows[:0], b.references[:0]
	for _, origin := range from.Origins {
		b.Origins = append(b.Origins, Origin{origin.Dataset, b.list(origin.Fields)})
	}
	for _, row := range from.Rows {
		b.Rows = append(b.Rows, Row{row.Time, b.list(row.Fields), row.Origin, row.Class, row.Fingerprint})
	}
}

func (b *Batch) list(fields []event.Field) []uint32 {
	start := len(b.Fields)
	for i := range fields {
		b.references = append(b.references, uint32(start+i))
	}
	b.Fields = append(b.Fields, fields...)
	return b.references[start:]
}
