package column

import (
	"slices"

	"github.com/spanieldb/spaniel/backend/event"
)

// AllRows is the numbers of a full block's rows. Nothing may change it.
var AllRows = func() []uint32 {
	rows := make([]uint32, MaxBlockRows)
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows
}()

// RowReader turns blocks of one source back into whole rows. It is not safe for concurrent use.
type RowReader struct {
	source   Source
	datasets map[string][]Info
	columns  map[string]*Column
	vector   Vector
	runs     RunScratch
}

// NewRowReader reads rows of source.
func NewRowReader(source Source) *RowReader {
	return &RowReader{source: source, columns: map[string]*Column{}}
}

// openColumns lists a dataset's columns, which are then in r.columns.
func (r *RowReader) openColumns(dataset string) ([]Info, error) {
	if r.datasets == nil {
		catalog := r.source.Catalog()
		if err := r.source.Prefetch(columnNames(catalog)); err != nil { // other datasets are likely to follow, and share most columns
			return nil, err
		}
		r.datasets = make(map[string][]Info, len(catalog))
		for _, d := range catalog {
			r.datasets[d.Name] = d.Columns
		}
	}
	for _, info := range r.datasets[dataset] {
		if _, known := r.columns[info.Name]; !known {
			c, err := r.source.Column(info.Name)
			if err != nil {
				return nil, err
			}
			r.columns[info.Name] = c
		}
	}
	return r.datasets[dataset], nil
}

func columnNames(catalog []Dataset) (names []string) {
	for _, d := range catalog {
		for _, info := range d.Columns {
			names = append(names, info.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Read gives the listed rows of a block, which must be in ascending order, with all their fields.
func (r *RowReader) Read(block int, rows []uint32) (*event.Batch, error) {
	dataset := r.source.Blocks()[block].Dataset
	infos, err := r.openColumns(dataset)
	if err != nil {
		return nil, err
	}
	runs, err := r.source.Runs(block, EverySecond, &r.runs)
	if err != nil {
		return nil, err
	}
	batch := &event.Batch{Origins: []event.Origin{{Dataset: dataset}}, Rows: make([]event.Row, len(rows))}
	for i, row := range rows {
		for runs[0].To <= row {
			runs = runs[1:]
		}
		batch.Rows[i].Time = uint64(runs[0].Bucket) * 1e9
	}
	for _, info := range infos {
		if err := r.readColumn(batch, info.Name, r.columns[info.Name], block, rows); err != nil {
			return nil, err
		}
	}
	return batch, nil
}

// entriesPerFetch is about how many entries can be loaded in the time that fetching one takes.
const entriesPerFetch = 256

func (r *RowReader) readColumn(batch *event.Batch, name string, c *Column, block int, rows []uint32) error {
	v := &r.vector
	if err := c.Read(block, v); err != nil || v.Form == Absent {
		return err
	}
	if v.Form != Numbers && len(rows)*entriesPerFetch >= c.Dictionary.Len() {
		entries, err := c.Dictionary.Entries()
		if err != nil {
			return err
		}
		c.Dictionary = entries
	}
	index := uint32(len(batch.Names))
	batch.Names = append(batch.Names, name)
	for i, number := range rows {
		value, err := valueAt(v, c.Dictionary, number)
		row := &batch.Rows[i]
		switch {
		case err != nil:
			return err
		case value.Kind() == event.Null:
			continue
		case name == event.Nanos:
			row.Time += value.Bits
			continue
		case name == event.Ordinal:
			row.Class = event.Annotation
		case name == event.Duration && value.Tag.Role() == event.Builtin:
			row.Class = event.Span
		}
		row.Fields = append(row.Fields, event.Field{Name: index, Value: value})
	}
	return nil
}

func valueAt(v *Vector, dictionary Dictionary, row uint32) (event.Value, error) {
	if v.Form == Numbers {
		return v.Number(row), nil
	}
	if code := v.Code(row); code != 0 {
		return dictionary.Value(code)
	}
	return event.Value{}, nil
}
