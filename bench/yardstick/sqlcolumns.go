package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// expr is a column in SQL: its value, and the test that a row has it.
type expr struct{ value, has string }

// spanColumns holds the columns that are not attributes, for duckdb, tuned and otel.
var spanColumns = map[string][3]expr{
	"trace.trace_id":  {{"trace_id", "true"}, {"trace_id", "true"}, {"TraceId", "true"}},
	"trace.span_id":   {{"span_id", "true"}, {"span_id", "true"}, {"SpanId", "true"}},
	"trace.parent_id": {{"parent_id", "parent_id IS NOT NULL"}, {"parent_id", "parent_id != 0"}, {"ParentSpanId", "ParentSpanId != ''"}},
	"name":            {{"name", "true"}, {"name", "true"}, {"SpanName", "true"}},
	"service.name":    {{"service", "true"}, {"service", "true"}, {"ServiceName", "true"}},
	"duration_ms":     {{"duration_ms", "true"}, {"duration_ms", "true"}, {"(Duration / 1e6)", "true"}},
	"span.kind":       {{"kind", "true"}, {"kind", "true"}, {"lower(SpanKind)", "true"}},
	"status_code":     {{"status_code", "true"}, {"status_code", "true"}, {"((StatusCode = 'Error') * 2 + (StatusCode = 'Ok'))", "true"}},
	"error": {{"if(status_code = 2, true, NULL)", "status_code = 2"}, {"if(status_code = 2, true, NULL)", "status_code = 2"},
		{"if(StatusCode = 'Error', true, NULL)", "StatusCode = 'Error'"}},
}

// annotatedColumns takes the place of some of spanColumns, for duckdb and tuned, where not every row is a span.
var annotatedColumns = map[string][3]expr{
	"trace.trace_id": {{"trace_id", "trace_id IS NOT NULL"}, {"trace_id", "notEmpty(trace_id)"}},
	"trace.span_id":  {{"span_id", "span_id IS NOT NULL"}, {"span_id", "span_id != 0"}},
	"name":           {{"name", "name IS NOT NULL"}, {"name", "name != ''"}},
	"duration_ms":    {{"duration_ms", "duration_ms IS NOT NULL"}, {"duration_ms", "kind != ''"}},
	"span.kind":      {{"kind", "kind IS NOT NULL"}, {"kind", "kind != ''"}},
	"status_code":    {{"if(kind IS NULL, NULL, status_code)", "kind IS NOT NULL"}, {"if(kind = '', NULL, status_code)", "kind != ''"}},
}

// translator turns one query into one peer's SQL. In ClickHouse a missing string is empty, not NULL.
type translator struct {
	*spec
	question            *question
	dialect             string
	annotated, weighted bool
}

func (t translator) either(duck, clickhouse string) string {
	return pick(t.dialect == duckdb, duck, clickhouse)
}

// column gives a mixed column as text.
func (t translator) column(name string) expr {
	if calculated := t.question.SQL.Columns[name]; calculated != nil {
		return expr{t.byHand(calculated), t.byHand(calculated) + " IS NOT NULL"}
	}
	dialect := slices.Index([]string{duckdb, tuned, otel}, t.dialect)
	if e, ok := annotatedColumns[name]; ok && t.annotated {
		return e[dialect]
	} else if e, ok := spanColumns[name]; ok {
		return e[dialect]
	}
	c, ok := t.question.columns[name]
	switch {
	case !ok:
		fail("%s: no column %q", t.question.Name, name)
	case t.dialect == otel:
		cast := map[string]string{"int": "toInt64OrNull(%s)", "float": "toFloat64OrNull(%s)", "bool": "toBool(nullIf(%s, '') = 'true')"}
		return expr{fmt.Sprintf(cmp.Or(cast[c.Type], "%s"), t.mapEntry(name)), fmt.Sprintf("mapContains(%s, %s)", mapOf(c), t.literal(name))}
	case t.dialect == tuned && c.isText():
		return expr{sqlName(name), sqlName(name) + " != ''"}
	}
	return expr{sqlName(name), sqlName(name) + " IS NOT NULL"}
}

func (c column) isText() bool { return c.Type == "string" || c.Type == "mixed" }

// number is like column, but gives only the numbers of a mixed one.
func (t translator) number(name string) expr {
	if t.question.columns[name].Type != "mixed" {
		return t.column(name)
	}
	value := pick(t.dialect == otel, "toFloat64OrNull("+t.mapEntry(name)+")", numberName(name))
	return expr{value, value + " IS NOT NULL"}
}

func mapOf(c column) string { return pick(c.Resource, "ResourceAttributes", "SpanAttributes") }

func (t translator) mapEntry(name string) string {
	return mapOf(t.question.columns[name]) + "[" + t.literal(name) + "]"
}

// shown is a column's value as Spaniel gives it. The typed schemas keep ids in binary.
func (t translator) shown(name, value string) string {
	switch {
	case t.dialect == otel:
	case name == "trace.trace_id":
		return fmt.Sprintf(t.either("replace(%s::VARCHAR, '-', '')", "lower(hex(%s))"), value)
	case name == "trace.span_id" || name == "trace.parent_id":
		return fmt.Sprintf(t.either("printf('%%016x', %s)", "leftPad(lower(hex(nullIf(%s, 0))), 16, '0')"), value)
	}
	return value
}

var placeholder = regexp.MustCompile(`\{\??[\w.\-]+\}`)

// byHand fills in hand-written SQL: {column} is its value, {?column} that it exists, {window} the time range.
func (t translator) byHand(dialects map[string]string) string {
	sql := cmp.Or(dialects[t.dialect], dialects[t.either(duckdb, "clickhouse")], dialects["default"])
	return "(" + placeholder.ReplaceAllStringFunc(sql, func(p string) string {
		if p == "{window}" {
			return t.window()
		}
		c := t.column(strings.Trim(p, "{?}"))
		return "(" + pick(p[1] == '?', c.has, c.value) + ")"
	}) + ")"
}

func (t translator) literal(v any) string {
	switch v := v.(type) {
	case string:
		return "'" + strings.NewReplacer("'", "''", `\`, t.either(`\`, `\\`)).Replace(v) + "'"
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case []any:
		return "(" + strings.Join(each(v, t.literal), ", ") + ")"
	}
	return fmt.Sprint(v)
}
