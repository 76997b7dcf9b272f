package main

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// annotationColumns are the built-in columns that the peers hold, like attributes, for data with events, links or logs.
var annotationColumns = map[string]column{
	"meta.signal_type": {Type: "string"}, "meta.annotation_type": {Type: "string"}, "parent_name": {Type: "string"},
	"meta.time_since_span_start_ms": {Type: "float"}, "span.num_events": {Type: "int"}, "span.num_links": {Type: "int"},
	"trace.link.trace_id": {Type: "string", Many: true, Unique: true}, "severity": {Type: "string"},
}

// flatRow is a span, event, link or log record as docs/events.md describes it. What it lacks is zero.
type flatRow struct {
	time, duration, rate            int64
	trace, span, parent, name, kind string
	status                          ptrace.StatusCode // of an event or link, its span's
	resource, attributes            pcommon.Map
	builtin                         map[string]any // by the names of annotationColumns, and what a span takes from its events
}

func (r flatRow) service() string {
	name, _ := r.resource.Get("service.name")
	return name.Str()
}

// flatten gives the batch's rows, with their builtin only if the data is annotated.
func (b batch) flatten(annotated bool) []flatRow {
	rows := make([]flatRow, 0, b.spanned+b.logs.LogRecordCount())
	for _, resource := range b.traces.ResourceSpans().All() {
		for _, s := range resource.ScopeSpans().At(0).Spans().All() {
			r := flatRow{
				time: int64(s.StartTimestamp()), duration: int64(s.EndTimestamp() - s.StartTimestamp()), rate: rateOf(s.Attributes()),
				trace: s.TraceID().String(), span: s.SpanID().String(), parent: s.ParentSpanID().String(),
				name: s.Name(), kind: strings.ToLower(s.Kind().String()), status: s.Status().Code(),
				resource: resource.Resource().Attributes(), attributes: s.Attributes(),
			}
			if annotated {
				r.builtin = spanBuiltin(s)
			}
			rows = appendAnnotations(append(rows, r), r, s)
		}
	}
	for _, resource := range b.logs.ResourceLogs().All() {
		for _, record := range resource.ScopeLogs().At(0).LogRecords().All() {
			rows = append(rows, logRow(resource.Resource(), record))
		}
	}
	return rows
}

func rateOf(attributes pcommon.Map) int64 {
	if rate, ok := attributes.Get(rateAttribute); ok {
		return rate.Int()
	}
	return 1
}

func spanBuiltin(s ptrace.Span) map[string]any {
	fields := map[string]any{"meta.signal_type": "trace", "span.num_events": int64(s.Events().Len()), "span.num_links": int64(s.Links().Len())}
	for _, event := range s.Events().All() {
		for _, key := range []string{"exception.message", "exception.type", "exception.stacktrace", "exception.escaped"} {
			_, spanHasIt := s.Attributes().Get(key)
			if v, ok := event.Attributes().Get(key); ok && event.Name() == "exception" && !spanHasIt && fields[key] == nil {
				fields[key] = v.AsRaw()
			}
		}
	}
	return fields
}

func appendAnnotations(rows []flatRow, of flatRow, s ptrace.Span) []flatRow {
	annotate := func(kind string, attributes pcommon.Map) flatRow {
		return flatRow{
			time: of.time, rate: of.rate, trace: of.trace, parent: of.span, status: of.status, resource: of.resource, attributes: attributes,
			builtin: map[string]any{"meta.signal_type": "trace", "meta.annotation_type": kind, "parent_name": of.name},
		}
	}
	for _, event := range s.Events().All() {
		r := annotate("span_event", event.Attributes())
		r.time, r.name = int64(event.Timestamp()), event.Name()
		r.builtin["meta.time_since_span_start_ms"] = float64(r.time-of.time) / 1e6
		rows = append(rows, r)
	}
	for _, link := range s.Links().All() {
		r := annotate("link", link.Attributes())
		r.builtin["trace.link.trace_id"] = link.TraceID().String()
		rows = append(rows, r)
	}
	return rows
}

func logRow(resource pcommon.Resource, record plog.LogRecord) flatRow {
	r := flatRow{
		time: int64(record.Timestamp()), rate: rateOf(record.Attributes()), trace: record.TraceID().String(), parent: record.SpanID().String(),
		resource: resource.Attributes(), attributes: record.Attributes(),
		builtin: map[string]any{"meta.signal_type": "log", "severity": "unspecified"},
	}
	if number := record.SeverityNumber(); number > 0 {
		r.builtin["severity"] = severities[(number-1)/4]
	}
	if body := record.Body().AsRaw(); body != nil {
		r.builtin["body"] = body
	}
	if r.trace != "" {
		r.builtin["meta.annotation_type"] = "span_event"
	}
	return r
}
