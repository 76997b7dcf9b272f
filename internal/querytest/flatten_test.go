package querytest

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// row is one wide event, as the evaluator keeps it.
type row struct {
	dataset string
	second  int64
	nanos   int64 // within the second
	arrival int64 // the second
	weight  float64
	fields  map[string]any
}

// traceStateRates has the trace states that spans are sent with.
var traceStateRates = map[string]float64{"": 1, "ot=th:c": 4, "vendor=x,ot=th:8": 2}

func (o *origin) rate(own pcommon.Map, otherwise float64) float64 {
	for _, attributes := range []pcommon.Map{own, o.resource.Attributes()} {
		if v, ok := attributes.Get(rateKey); ok {
			return floatOf(numberOf(v.AsRaw()))
		}
	}
	return otherwise
}

// row adds attributes to built-ins, of which those that are nil are absent.
func (o *origin) row(at pcommon.Timestamp, weight float64, builtins map[string]any, own pcommon.Map) row {
	r := row{dataset: "unknown_service", second: int64(at / 1e9), nanos: int64(at % 1e9), weight: weight, fields: builtins}
	if service, ok := o.resource.Attributes().Get("service.name"); ok {
		r.dataset = strings.ToLower(service.Str())
	}
	builtins["library.name"], builtins["meta.sample_rate"] = unlessEmpty(o.scope.Name()), when(weight != 1, weight)
	for name, v := range builtins {
		if v == nil {
			delete(builtins, name)
		}
	}
	r.addAttributes("attribute.", "", own)
	r.addAttributes("scope.", "", o.scope.Attributes())
	r.addAttributes("resource.", "", o.resource.Attributes())
	return r
}

func (r row) addAttributes(level, path string, attributes pcommon.Map) {
	for key, v := range attributes.All() {
		name := path + key
		if v.Type() == pcommon.ValueTypeMap {
			r.addAttributes(level, name+".", v.Map())
			continue
		}
		if name == rateKey || v.Type() == pcommon.ValueTypeEmpty {
			continue
		}
		if r.fields[name] != nil {
			name = level + name
		}
		switch raw := v.AsRaw().(type) {
		case []byte:
			r.fields[name] = base64.StdEncoding.EncodeToString(raw)
		case []any:
			r.fields[name] = jsonOf(raw)
		default:
			r.fields[name] = raw
		}
	}
}

func jsonOf(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func when(condition bool, v any) any {
	if condition {
		return v
	}
	return nil
}

func unlessEmpty(s string) any { return when(s != "", s) }

func millisecondsFrom(start, end pcommon.Timestamp) float64 {
	return float64(max(end, start)-start) / 1e6
}

func (o *origin) spanRows(span ptrace.Span) []row {
	start, end := span.StartTimestamp(), span.EndTimestamp()
	trace, id := unlessEmpty(span.TraceID().String()), unlessEmpty(span.SpanID().String())
	weight := o.rate(span.Attributes(), traceStateRates[span.TraceState().AsRaw()])
	var rows []row
	add := func(at pcommon.Timestamp, attributes pcommon.Map, builtins map[string]any) {
		builtins["trace.trace_id"], builtins["meta.signal_type"] = trace, "trace"
		builtins["error"] = when(span.Status().Code() == ptrace.StatusCodeError, true)
		rows = append(rows, o.row(at, weight, builtins, attributes))
	}
	add(start, span.Attributes(), map[string]any{
		"trace.span_id": id, "trace.parent_id": unlessEmpty(span.ParentSpanID().String()),
		"trace.trace_state": unlessEmpty(span.TraceState().AsRaw()),
		"name":              span.Name(), "span.kind": strings.ToLower(span.Kind().String()),
		"duration_ms": millisecondsFrom(start, end), "meta.invalid_duration": when(end < start || end == 0, true),
		"status_code": int64(span.Status().Code()), "status_message": unlessEmpty(span.Status().Message()),
		"span.num_events": int64(span.Events().Len()), "span.num_links": int64(span.Links().Len()),
	})
	for _, e := range span.Events().All() {
		add(e.Timestamp(), e.Attributes(), map[string]any{
			"trace.parent_id": id, "parent_name": span.Name(), "meta.annotation_type": "span_event", "name": e.Name(),
			"meta.time_since_span_start_ms":      millisecondsFrom(start, e.Timestamp()),
			"meta.invalid_time_since_span_start": when(e.Timestamp() < start, true),
		})
	}
	for _, link := range span.Links().All() {
		add(start, link.Attributes(), map[string]any{
			"trace.parent_id": id, "parent_name": span.Name(), "meta.annotation_type": "link",
			"trace.link.trace_id": unlessEmpty(link.TraceID().String()), "trace.link.span_id": unlessEmpty(link.SpanID().String()),
		})
	}
	return rows
}

// severities has the severity numbers that log records are sent with.
var severities = map[plog.SeverityNumber]string{0: "unspecified", 9: "info", 17: "error"}

func (o *origin) logRow(record plog.LogRecord) row {
	return o.row(record.Timestamp(), o.rate(record.Attributes(), 1), map[string]any{
		"meta.signal_type": "log", "body": record.Body().AsRaw(), "flags": int64(record.Flags()),
		"severity": severities[record.SeverityNumber()], "severity_code": int64(record.SeverityNumber()),
		"trace.trace_id": unlessEmpty(record.TraceID().String()), "trace.parent_id": unlessEmpty(record.SpanID().String()),
		"meta.annotation_type": when(!record.TraceID().IsEmpty(), "span_event"),
	}, record.Attributes())
}
