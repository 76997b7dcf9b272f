package jaeger

import (
	"cmp"
	"time"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/query"
)

// object is part of a query specification.
type object = map[string]any

func compare(column, op string, value any) object {
	return object{"column": query.Escape(column), "op": op, "value": value}
}

func exists(column string) object { return compare(column, "exists", nil) }
func lacks(column string) object  { return compare(column, "does-not-exist", nil) }

func allOf(filters ...object) object { return object{"filters": filters} }
func anyOf(filters ...object) object { return object{"filters": filters, "filter_combination": "OR"} }

// spanFilters keep spans, and no events, links or logs. A span from the Events API need not have a kind.
func spanFilters() []object {
	return []object{exists(event.TraceID), exists(event.Duration), compare(event.AnnotationType, "not-in", []string{"span_event", "link"})}
}

const serviceColumn = "service.name"

// serviceColumns may name a span's service, and the first that it has does. The resource's name has a prefix
// where the span has an attribute with that key, and older Honeycomb clients send service_name.
// Datasets cannot serve, since they merge names that Jaeger tells apart.
var serviceColumns = []string{"resource." + serviceColumn, serviceColumn, "service_name"}

// serviceAmong is the service of a span with these values of serviceColumns.
func serviceAmong(values []event.Value) string {
	for _, v := range values {
		if v.Kind() != event.Null {
			return cmp.Or(v.Text(), unknownService)
		}
	}
	return unknownService
}

func serviceFilter(service string) object {
	names := []string{service}
	if service == unknownService {
		names = append(names, "")
	}
	var cases, lacking []object
	for _, column := range serviceColumns {
		cases = append(cases, allOf(append([]object{compare(column, "in", names)}, lacking...)...))
		lacking = append(lacking, lacks(column))
	}
	if service == unknownService {
		cases = append(cases, allOf(lacking...))
	}
	return anyOf(cases...)
}

type tag struct{ key, value string }

// tagColumns has the column of each tag that stands for a text field of OTLP.
var tagColumns = map[string]string{
	statusTextTag: "status_message", traceStateTag: "trace.trace_state", scopeNameTag: "library.name", scopeVersionTag: "library.version",
	"otel.library.name": "library.name", "otel.library.version": "library.version",
}

// filter matches the tag on a span, its scope or its resource, whichever has the key's own column.
func (t tag) filter() object {
	var cases []object
	for _, prefix := range []string{"", "attribute.", "scope.", "resource."} {
		cases = append(cases, compare(prefix+t.key, "=", t.value))
	}
	if column, ok := tagColumns[t.key]; ok {
		cases = append(cases, compare(column, "=", t.value))
	}
	for code, name := range statusNames {
		if t == (tag{statusCodeTag, name}) {
			cases = append(cases, compare("status_code", "=", int(code)))
		}
	}
	if t == (tag{errorTag, "false"}) {
		cases = append(cases, lacks(errorTag))
	}
	return anyOf(cases...)
}

// nanoseconds is a time as rows have it, or the nearest that they can.
func nanoseconds(t time.Time) uint64 { return uint64(max(t.Sub(time.Unix(0, 0)), 0)) }

// between begins a specification over the seconds that hold start and end.
func between(start, end time.Time, filters []object) object {
	return object{"start_time": nanoseconds(start) / 1e9, "end_time": nanoseconds(end)/1e9 + 1, "filters": filters}
}

var overAllDatasets = query.Options{Dataset: "__all__"}
