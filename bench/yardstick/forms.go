package main

import (
	"encoding/json"
	"iter"
	"maps"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

const (
	tracesPath = "/v1/traces"
	logsPath   = "/v1/logs"
	eventsPath = "/1/batch/events"

	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
)

// form is one way to send a batch.
type form struct {
	name   string
	encode func(batch) []parcel
}

var (
	protobufForm = otlpForm("otlp", protobufType, new(ptrace.ProtoMarshaler), new(plog.ProtoMarshaler))
	jsonForm     = otlpForm("otlp-json", jsonType, new(ptrace.JSONMarshaler), new(plog.JSONMarshaler))
	logsForm     = form{"logs", spansAsLogs}
	eventsForm   = form{"events", rowsAsEvents}
)

// parcels encodes batches as they are asked for.
func (f form) parcels(batches iter.Seq[batch]) iter.Seq[parcel] {
	return func(yield func(parcel) bool) {
		for b := range batches {
			for _, p := range f.encode(b) {
				if !yield(p) {
					return
				}
			}
		}
	}
}

func otlpForm(name, contentType string, traces ptrace.Marshaler, logs plog.Marshaler) form {
	return form{name, func(b batch) []parcel {
		parcels := []parcel{{tracesPath, contentType, must(traces.MarshalTraces(b.traces)), b.spanned}}
		if n := b.logs.LogRecordCount(); n > 0 {
			parcels = append(parcels, parcel{logsPath, contentType, must(logs.MarshalLogs(b.logs)), n})
		}
		return parcels
	}}
}

// spansAsLogs makes a log record of each span, with the same attributes, so that the rates of the two can be compared.
func spansAsLogs(b batch) []parcel {
	logs := plog.NewLogs()
	for _, from := range b.traces.ResourceSpans().All() {
		to := logs.ResourceLogs().AppendEmpty()
		from.Resource().CopyTo(to.Resource())
		records := to.ScopeLogs().AppendEmpty().LogRecords()
		for _, s := range from.ScopeSpans().At(0).Spans().All() {
			record := records.AppendEmpty()
			record.SetTimestamp(s.StartTimestamp())
			record.SetTraceID(s.TraceID())
			record.SetSpanID(s.SpanID())
			record.SetSeverityNumber(pick(s.Status().Code() == ptrace.StatusCodeError, plog.SeverityNumberError, plog.SeverityNumberInfo))
			record.Body().SetStr(s.Name() + " took " + time.Duration(s.EndTimestamp()-s.StartTimestamp()).String())
			s.Attributes().CopyTo(record.Attributes())
		}
	}
	return []parcel{{logsPath, protobufType, must(new(plog.ProtoMarshaler).MarshalLogs(logs)), b.spans}}
}

// rowsAsEvents makes an event of the Batch API of each row, with the fields that a Beeline would send.
func rowsAsEvents(b batch) []parcel {
	events := each(b.flatten(false), func(r flatRow) map[string]any {
		data := r.resource.AsRaw()
		maps.Copy(data, r.attributes.AsRaw())
		maps.Copy(data, r.builtin)
		delete(data, rateAttribute)
		for key, text := range map[string]string{"trace.trace_id": r.trace, "trace.span_id": r.span, "trace.parent_id": r.parent, "name": r.name, "span.kind": r.kind} {
			if text != "" {
				data[key] = text
			}
		}
		if r.span != "" {
			data["duration_ms"] = float64(r.duration) / 1e6
		}
		return map[string]any{"time": time.Unix(0, r.time).UTC(), "samplerate": r.rate, "data": data}
	})
	return []parcel{{eventsPath, jsonType, must(json.Marshal(events)), len(events)}}
}
