package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const dropMergedParts = " SETTINGS old_parts_lifetime = 0"

// fitsMaps reports whether the layout of the collector's ClickHouse exporter can hold the data in one table of rows.
func (g *callGraph) fitsMaps() bool { return !g.annotated && !g.sampled }

// schema gives the statements that create, fill and compact a peer's table "spans", which has a row for each of Spaniel's.
func schema(peer string, d *dataset) []string {
	file := translator{dialect: peer}.literal(d.parquetFile())
	switch peer {
	case duckdb:
		return duckdbSchema(d, file)
	case tuned:
		return tunedSchema(d, file)
	}
	return otelSchema(file)
}

// extraColumns gives the names of the columns that not every dataset has, and their definitions in ClickHouse.
func extraColumns(d *dataset) (names, definitions []string) {
	add := func(name, definition string) {
		names, definitions = append(names, name), append(definitions, name+" "+definition)
	}
	types := map[string]string{
		"string": "LowCardinality(String) CODEC(LZ4)", "mixed": "LowCardinality(String) CODEC(LZ4)", "int": "Nullable(Int64) CODEC(T64, LZ4)",
		"float": "Nullable(Float64) CODEC(ZSTD(1))", "bool": "Nullable(Bool) CODEC(LZ4)",
	}
	for _, key := range slices.Sorted(maps.Keys(d.columns)) {
		c, name := d.columns[key], sqlName(key)
		definition := pick(c.Many, pick(c.Unique, "String CODEC(ZSTD(1))", "String CODEC(LZ4)"), types[c.Type])
		if c.Unique {
			definition += fmt.Sprintf(", INDEX by_%s %[1]s TYPE bloom_filter(0.001) GRANULARITY 1", name)
		}
		if add(name, definition); c.Type == "mixed" {
			add(numberName(key), types["float"])
		}
	}
	if d.sampled {
		add("rate", "UInt32 CODEC(T64, LZ4)")
	}
	return names, definitions
}

func duckdbSchema(d *dataset, file string) []string {
	names, _ := extraColumns(d)
	return []string{
		`CREATE TABLE spans AS SELECT ts, if(kind = '', NULL, duration_ns / 1e6) AS duration_ms, nullif(trace_id, '')::UUID AS trace_id,
		('0x' || nullif(span_id, ''))::UBIGINT AS span_id, ('0x' || nullif(parent_id, ''))::UBIGINT AS parent_id,
		nullif(name, '') AS name, service, nullif(kind, '') AS kind, status_code::UTINYINT AS status_code, ` +
			strings.Join(names, ", ") + ` FROM read_parquet(` + file + `)`,
		"CREATE INDEX by_trace ON spans (trace_id)", "CHECKPOINT",
	}
}

func tunedSchema(d *dataset, file string) []string {
	names, definitions := extraColumns(d)
	duration := pick(d.annotated, "duration_ns Nullable(Int64) CODEC(T64, LZ4), duration_ms Nullable(Float64)", "duration_ns Int64 CODEC(T64, LZ4), duration_ms Float64")
	return []string{
		`CREATE TABLE spans (ts DateTime64(9) CODEC(Delta, LZ4), ` + duration + ` ALIAS duration_ns / 1e6,
		trace_id FixedString(16) CODEC(LZ4), span_id UInt64 CODEC(NONE), parent_id UInt64 CODEC(LZ4),
		name LowCardinality(String), service LowCardinality(String), kind LowCardinality(String), status_code UInt8, ` +
			strings.Join(definitions, ", ") + `, INDEX by_trace trace_id TYPE bloom_filter(0.001) GRANULARITY 1)
		ENGINE = MergeTree ORDER BY (service, name, ts)` + dropMergedParts,
		`INSERT INTO spans SELECT fromUnixTimestamp64Nano(ts), ` + pick(d.annotated, "if(kind = '', NULL, duration_ns)", "duration_ns") + `,
		unhex(trace_id), reinterpretAsUInt64(reverse(unhex(span_id))), reinterpretAsUInt64(reverse(unhex(parent_id))),
		name, service, kind, status_code, ` + strings.Join(names, ", ") + ` FROM file(` + file + `, Parquet)`,
		"OPTIMIZE TABLE spans FINAL",
	}
}

// otelSchema is the layout of the collector's ClickHouse exporter, with its table of each trace's time range.
func otelSchema(file string) []string {
	const word, attributeMap = " LowCardinality(String)", " Map(LowCardinality(String), String)"
	columns := []string{"Timestamp DateTime64(9) CODEC(Delta, ZSTD(1))"}
	for _, c := range []string{"TraceId String", "SpanId String", "ParentSpanId String", "TraceState String", "SpanName" + word,
		"SpanKind" + word, "ServiceName" + word, "ResourceAttributes" + attributeMap, "ScopeName String", "ScopeVersion String",
		"SpanAttributes" + attributeMap, "Duration UInt64", "StatusCode" + word, "StatusMessage String",
		"Events Nested(Timestamp DateTime64(9), Name" + word + ", Attributes" + attributeMap + ")",
		"Links Nested(TraceId String, SpanId String, TraceState String, Attributes" + attributeMap + ")"} {
		columns = append(columns, c+" CODEC(ZSTD(1))")
	}
	for i, index := range []string{"TraceId TYPE bloom_filter(0.001)", "Duration TYPE minmax",
		"mapKeys(ResourceAttributes) TYPE bloom_filter(0.01)", "mapValues(ResourceAttributes) TYPE bloom_filter(0.01)",
		"mapKeys(SpanAttributes) TYPE bloom_filter(0.01)", "mapValues(SpanAttributes) TYPE bloom_filter(0.01)"} {
		columns = append(columns, fmt.Sprintf("INDEX index_%d %s GRANULARITY 1", i, index))
	}
	return []string{`CREATE TABLE spans (` + strings.Join(columns, ", ") + `) ENGINE = MergeTree
		PARTITION BY toDate(Timestamp) ORDER BY (ServiceName, SpanName, toDateTime(Timestamp))` + dropMergedParts,
		`CREATE TABLE trace_times (TraceId String CODEC(ZSTD(1)), Start DateTime CODEC(Delta, ZSTD(1)), End DateTime CODEC(Delta, ZSTD(1)),
		INDEX by_trace TraceId TYPE bloom_filter(0.01) GRANULARITY 1) ENGINE = MergeTree PARTITION BY toDate(Start) ORDER BY (TraceId, Start)` + dropMergedParts,
		`CREATE MATERIALIZED VIEW trace_times_view TO trace_times AS
		SELECT TraceId, min(Timestamp) AS Start, max(Timestamp) AS End FROM spans GROUP BY TraceId`,
		`INSERT INTO spans (Timestamp, TraceId, SpanId, ParentSpanId, SpanName, SpanKind, ServiceName, ResourceAttributes, SpanAttributes, Duration, StatusCode)
		SELECT fromUnixTimestamp64Nano(ts), trace_id, span_id, parent_id, name, initcap(kind), service, mapFromArrays(resource_keys, resource_values),
		mapFromArrays(span_keys, span_values), duration_ns, ['Unset', 'Ok', 'Error'][status_code + 1] FROM file(` + file + `, Parquet)`,
		"OPTIMIZE TABLE spans FINAL", "OPTIMIZE TABLE trace_times FINAL"}
}
