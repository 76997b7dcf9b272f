package otlp_test

import (
	"math"
	"math/rand/v2"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

const (
	// unspeakableKey is that of the one array that JSON cannot spell.
	unspeakableKey  = "unspeakable"
	numberedService = 42
)

// awkward makes requests from the edge cases of each field.
type awkward struct{ *rand.Rand }

func newAwkward(seed uint64) awkward { return awkward{rand.New(rand.NewPCG(seed, 0))} }

func oneOf[T any](a awkward, choices ...T) T { return choices[a.IntN(len(choices))] }

func (a awkward) text() string {
	return oneOf(a, "", " ", "plain", "<a href=\"x\">&\\", "支付\u2028\x00\x7f\t\b\f", "500", "true")
}

func (a awkward) value(depth int) any {
	switch kind := a.IntN(9); {
	case kind == 0 && depth < 3:
		items := make([]any, a.IntN(3))
		for i := range items {
			items[i] = a.value(depth + 1)
		}
		return items
	case kind == 1 && depth < 3:
		return columns{oneOf(a, "k", "", "é"): a.value(depth + 1)}
	case kind == 2:
		return nested(4 + a.IntN(4))
	case kind < 5:
		return a.text()
	}
	return oneOf[any](a, nil, true, false, 0, -1, math.MaxInt64, math.MinInt64, 0.0, 1.5, 500.0, 1e21, 1e-7, math.MaxFloat64, []byte{0xfb, 0xff})
}

func (a awkward) attributes(into pcommon.Map) {
	put := func(key string, value any) { _ = into.PutEmpty(key).FromRaw(value) } // it takes all of these types
	for range a.IntN(5) {
		put(oneOf(a, "a", "b", "http.route", "", "名", "name", "error", "type", "duration_ms", "status_code", "span.kind", "trace.parent_id",
			"severity", "flags", "body", "library.name", "meta.signal_type", "parent_name"), a.value(0))
	}
	switch a.IntN(40) {
	case 0, 1, 2, 3, 4, 5:
		put(oneOf(a, "sampleRate", "SampleRate"), oneOf[any](a, 10, 1, 0, -3, 2.5, 0.3, "4", "7.6", "junk", true, 1e12, math.MaxInt64, []any{2}))
	case 6:
		put("odd", oneOf(a, math.NaN(), math.Inf(1), math.Copysign(0, -1)))
	case 7:
		put(unspeakableKey, []any{math.NaN(), math.Inf(-1)})
	case 8:
		put("empty", []byte{})
	}
}

func (a awkward) origin(resource pcommon.Resource, scope pcommon.InstrumentationScope) {
	a.attributes(resource.Attributes())
	_ = resource.Attributes().PutEmpty("service.name").FromRaw(oneOf[any](a, "shop", "shop", " Shop ", "", " ", "unknown_service:go", nil, numberedService, []any{"a"}))
	a.attributes(scope.Attributes())
	scope.SetName(oneOf(a, "", "mine", "io.opentelemetry.jdbc", "@honeycombio/web", "go.opentelemetry.io/contrib/instrumentation/net", "go.opentelemetry.io/otel"))
	scope.SetVersion(oneOf(a, "", "1.2"))
}

func (a awkward) schema() string { return oneOf(a, "", "https://opentelemetry.io/schemas/1.26.0") }

func (a awkward) traceID() pcommon.TraceID {
	return oneOf(a, pcommon.TraceID{0: 0xab, 15: 1}, pcommon.TraceID{7: 1}, pcommon.TraceID{8: 0xcd}, pcommon.TraceID{})
}

func (a awkward) spanID() pcommon.SpanID {
	return oneOf(a, pcommon.SpanID{0: 0xef}, pcommon.SpanID{7: 1}, pcommon.SpanID{})
}

func (a awkward) time() pcommon.Timestamp {
	return oneOf[pcommon.Timestamp](a, start, start+1, start+1_234_567_891, 0, 1, math.MaxUint64)
}

func (a awkward) traces() ptrace.Traces {
	traces := ptrace.NewTraces()
	resource := traces.ResourceSpans().AppendEmpty()
	scope := resource.ScopeSpans().AppendEmpty()
	a.origin(resource.Resource(), scope.Scope())
	resource.SetSchemaUrl(a.schema())
	scope.SetSchemaUrl(a.schema())
	for range 1 + a.IntN(3) {
		a.span(scope.Spans().AppendEmpty())
	}
	return traces
}

func (a awkward) span(span ptrace.Span) {
	span.SetTraceID(a.traceID())
	span.SetSpanID(a.spanID())
	span.SetParentSpanID(a.spanID())
	span.SetName(a.text())
	span.SetKind(ptrace.SpanKind(a.IntN(8) - 1))
	span.SetStartTimestamp(a.time())
	span.SetEndTimestamp(a.time())
	span.Status().SetCode(ptrace.StatusCode(a.IntN(4)))
	span.Status().SetMessage(a.text())
	span.TraceState().FromRaw(oneOf(a, "", "", "a=b", "ot=th:c", "ot=th:0", "ot=rv:1;th:e666,a=b", "a=b,ot=th:fff", "th=8", "ot=th:zz", "ot=th:", "ot=th:123456789abcdef"))
	a.attributes(span.Attributes())
	switch a.IntN(200) {
	case 0:
		span.Attributes().PutStr("long", strings.Repeat("x", 300_000))
	case 1:
		span.Attributes().PutEmptySlice("long").AppendEmpty().SetStr(strings.Repeat("x", 70_000))
	case 2, 3, 4, 5:
		span.Attributes().PutStr("exception.type", "the span's own")
	}
	for range a.IntN(4) {
		e := span.Events().AppendEmpty()
		e.SetName(oneOf(a, "exception", "exception", "retry", ""))
		e.SetTimestamp(a.time())
		a.attributes(e.Attributes())
		for range a.IntN(3) {
			key := oneOf(a, "exception.message", "exception.type", "exception.stacktrace", "exception.escaped")
			_ = e.Attributes().PutEmpty(key).FromRaw(oneOf[any](a, "first", "second", true, false, 7))
		}
	}
	for range a.IntN(2) {
		link := span.Links().AppendEmpty()
		link.SetTraceID(a.traceID())
		link.SetSpanID(a.spanID())
		link.TraceState().FromRaw("ot=th:8")
		a.attributes(link.Attributes())
	}
}

func (a awkward) logs() plog.Logs {
	logs := plog.NewLogs()
	resource := logs.ResourceLogs().AppendEmpty()
	scope := resource.ScopeLogs().AppendEmpty()
	a.origin(resource.Resource(), scope.Scope())
	resource.SetSchemaUrl(a.schema())
	scope.SetSchemaUrl(a.schema())
	for range 1 + a.IntN(3) {
		record := scope.LogRecords().AppendEmpty()
		record.SetTraceID(a.traceID())
		record.SetSpanID(a.spanID())
		record.SetTimestamp(a.time())
		record.SetObservedTimestamp(a.time())
		record.SetSeverityNumber(plog.SeverityNumber(a.IntN(28) - 1))
		record.SetSeverityText(a.text())
		record.SetEventName(a.text())
		record.SetFlags(plog.LogRecordFlags(oneOf[uint32](a, 0, 1, math.MaxUint32)))
		_ = record.Body().FromRaw(a.value(0))
		a.attributes(record.Attributes())
	}
	return logs
}
