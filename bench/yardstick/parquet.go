package main

import (
	"log"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

// batchesInRowGroup gives row groups of about DuckDB's own size.
const batchesInRowGroup = 60

func sqlName(key string) string { return "a_" + notWord.ReplaceAllString(key, "_") }

// numberName is the second column of a mixed attribute: the numbers, and the strings that spell one. The first has all as text.
func numberName(key string) string { return "n_" + notWord.ReplaceAllString(key, "_") }

// parquetFile gives the file that the peers load. It has every attribute in a typed column,
// and for a peer with maps also as text in lists of keys and values.
func (d *dataset) parquetFile() string {
	path := d.path("rows.parquet")
	if _, err := os.Stat(path); err == nil {
		return path
	}
	log.Printf("generating %s", path)
	file, t := must(os.Create(path+".part")), newParquetTable(d.callGraph)
	w := parquet.NewWriter(file, parquet.NewSchema("spans", t.group), parquet.Compression(&parquet.Snappy))
	names, written := slices.Sorted(maps.Keys(t.group)), 0 // the order of the file's columns
	for b := range d.batches(d.spans, batchSpans) {
		t.fill(b.flatten(d.annotated))
		for i, column := range w.ColumnWriters() {
			must(column.WriteRowValues(*t.values[names[i]]))
		}
		if written++; written%batchesInRowGroup == 0 {
			ensure(w.Flush())
		}
	}
	ensure(w.Close())
	ensure(file.Close())
	ensure(os.Rename(file.Name(), path))
	return path
}

// parquetTable holds one batch by columns.
type parquetTable struct {
	group    parquet.Group
	values   map[string]*[]parquet.Value // by the name in SQL
	typed    map[string]*[]parquet.Value // the same by an attribute's key
	numbers  map[string]*[]parquet.Value // of mixed attributes
	withMaps bool
}

func newParquetTable(g *callGraph) *parquetTable {
	text, whole, float := parquet.String(), parquet.Int(64), parquet.Leaf(parquet.DoubleType)
	words := parquet.Encoded(text, &parquet.RLEDictionary)
	t := &parquetTable{
		group: parquet.Group{
			"ts": whole, "duration_ns": whole, "status_code": whole, "rate": whole,
			"trace_id": text, "span_id": text, "parent_id": text, "name": words, "service": words, "kind": words,
		},
		values: map[string]*[]parquet.Value{}, typed: map[string]*[]parquet.Value{}, numbers: map[string]*[]parquet.Value{},
		withMaps: g.fitsMaps(),
	}
	if t.withMaps {
		maps.Copy(t.group, parquet.Group{
			"resource_keys": parquet.Repeated(words), "resource_values": parquet.Repeated(words),
			"span_keys": parquet.Repeated(words), "span_values": parquet.Repeated(text),
		})
	}
	for name := range t.group {
		t.values[name] = new([]parquet.Value)
	}
	optional := func(name string, node parquet.Node) *[]parquet.Value {
		if t.group[name] != nil {
			fail("two attributes share the SQL name %s", name)
		}
		t.group[name], t.values[name] = parquet.Optional(node), new([]parquet.Value)
		return t.values[name]
	}
	for key, c := range g.columns {
		node, isTyped := map[string]parquet.Node{"int": whole, "float": float, "bool": parquet.Leaf(parquet.BooleanType)}[c.Type]
		t.typed[key] = optional(sqlName(key), pick(isTyped, node, pick(c.Many, text, words)))
		if c.Type == "mixed" {
			t.numbers[key] = optional(numberName(key), float)
		}
	}
	return t
}

func textValue(s string) parquet.Value { return parquet.ByteArrayValue([]byte(s)) }

func (t *parquetTable) fill(rows []flatRow) {
	for name, column := range t.values {
		*column = (*column)[:0]
		if t.group[name].Optional() {
			*column = append(*column, make([]parquet.Value, len(rows))...) // nulls
		}
	}
	add := func(name string, v parquet.Value) { *t.values[name] = append(*t.values[name], v) }
	for i, r := range rows {
		add("ts", parquet.Int64Value(r.time))
		add("duration_ns", parquet.Int64Value(r.duration))
		add("status_code", parquet.Int64Value(int64(r.status)))
		add("rate", parquet.Int64Value(r.rate))
		add("trace_id", textValue(r.trace))
		add("span_id", textValue(r.span))
		add("parent_id", textValue(r.parent))
		add("name", textValue(r.name))
		add("service", textValue(r.service()))
		add("kind", textValue(r.kind))
		t.setAll(i, r.resource, "resource_keys", "resource_values")
		t.setAll(i, r.attributes, "span_keys", "span_values")
		for key, v := range r.builtin {
			(*t.typed[key])[i] = parquet.ValueOf(v).Level(0, 1, 0)
		}
	}
}

func (t *parquetTable) setAll(row int, m pcommon.Map, keysName, textsName string) {
	for key, v := range m.All() {
		t.set(row, key, v)
	}
	if !t.withMaps {
		return
	}
	keys, texts, repeat := t.values[keysName], t.values[textsName], 0
	for key, v := range m.All() {
		*keys, *texts = append(*keys, textValue(key).Level(repeat, 1, 0)), append(*texts, textValue(v.AsString()).Level(repeat, 1, 0))
		repeat = 1
	}
	if m.Len() == 0 {
		*keys, *texts = append(*keys, parquet.Value{}), append(*texts, parquet.Value{})
	}
}

func (t *parquetTable) set(row int, key string, v pcommon.Value) {
	switch column, numbers := t.typed[key], t.numbers[key]; {
	case column == nil: // the service's name, or the sample rate
	case numbers != nil:
		(*column)[row] = textValue(v.AsString()).Level(0, 1, 0)
		if number, err := strconv.ParseFloat(v.AsString(), 64); err == nil {
			(*numbers)[row] = parquet.DoubleValue(number).Level(0, 1, 0)
		}
	case v.Type() == pcommon.ValueTypeStr:
		(*column)[row] = textValue(v.Str()).Level(0, 1, 0)
	default:
		(*column)[row] = parquet.ValueOf(v.AsRaw()).Level(0, 1, 0)
	}
}
