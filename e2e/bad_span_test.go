package e2e

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/internal/instance"
)

// badSpan is a way to spoil a span, and what queries then see of it.
type badSpan struct {
	name  string
	spoil func(span ptrace.Span)
	// shows has columns of its row, and filters that the row passes.
	shows  instance.Group
	passes []string
	// intact is set if it must also come back as it was sent.
	intact bool
}

func startingAt(start pcommon.Timestamp) func(ptrace.Span) {
	return func(span ptrace.Span) {
		span.SetStartTimestamp(start)
		span.SetEndTimestamp(start + pcommon.Timestamp(time.Millisecond))
	}
}

var (
	invalidDuration = instance.Group{"duration_ms": 0.0, "meta.invalid_duration": true}
	isTruncated     = filter("meta.truncated", "exists", nil)
)

var badSpans = []badSpan{
	{name: "no ids", shows: instance.Group{"trace.trace_id": nil, "trace.span_id": nil}, spoil: func(span ptrace.Span) {
		span.SetTraceID(pcommon.TraceID{})
		span.SetSpanID(pcommon.SpanID{})
	}},
	{name: "no span id", shows: instance.Group{"trace.span_id": nil}, intact: true, spoil: func(span ptrace.Span) { span.SetSpanID(pcommon.SpanID{}) }},
	{name: "end before start", shows: invalidDuration, intact: true, spoil: func(span ptrace.Span) { span.SetEndTimestamp(noon - 1) }},
	{name: "no end", shows: invalidDuration, intact: true, spoil: func(span ptrace.Span) { span.SetEndTimestamp(0) }},
	{name: "zero clock", shows: instance.Group{"duration_ms": 1.0}, intact: true, spoil: startingAt(0)},
	{name: "clock in seconds", shows: instance.Group{"duration_ms": 1.0}, intact: true, spoil: startingAt(noon / 1e9)},
	{name: "far future", shows: instance.Group{"duration_ms": 1.0}, intact: true, spoil: startingAt(math.MaxUint64 - 1e9)},
	{name: "invalid UTF-8", shows: instance.Group{"name": "a\uFFFDb", "key\uFFFD": "value\uFFFD"}, spoil: func(span ptrace.Span) {
		span.SetName("a\xffb")
		span.Attributes().PutStr("key\xc3", "value\xfe")
	}},
	{name: "odd numbers", shows: instance.Group{"nan": "NaN", "large": "9007199254740993"}, intact: true, spoil: func(span ptrace.Span) {
		span.Attributes().PutDouble("nan", math.NaN())
		span.Attributes().PutDouble("infinite", math.Inf(-1))
		span.Attributes().PutInt("large", 1<<53+1)
	}},
	{
		name:  "huge value",
		shows: instance.Group{"huge": strings.Repeat("€", 256<<10/len("€")), "meta.truncated": "huge"},
		spoil: func(span ptrace.Span) { span.Attributes().PutStr("huge", strings.Repeat("€", 1<<20)) },
	},
	{name: "many large values", shows: instance.Group{"small": "kept"}, passes: []string{isTruncated, filter("large.89", "exists", nil)}, spoil: func(span ptrace.Span) {
		random := seeded(1)
		for i := range 90 { // more than a record holds
			span.Attributes().PutStr(fmt.Sprint("large.", i), noise(random, 200<<10))
		}
		span.Attributes().PutStr("small", "kept")
	}},
	{name: "thousands of attributes", shows: instance.Group{"wide.1900": 1900.0, "wide.2000": nil}, passes: []string{isTruncated}, spoil: func(span ptrace.Span) {
		for i := range 5000 {
			span.Attributes().PutInt(fmt.Sprint("wide.", i), int64(i))
		}
	}},
	{name: "thousands of events", shows: instance.Group{"span.num_events": 3000.0}, intact: true, spoil: func(span ptrace.Span) {
		for i := range 3000 {
			span.Events().AppendEmpty().SetName(fmt.Sprint("step ", i))
		}
	}},
	{name: "deep nesting", passes: []string{filter("deep", "starts-with", "[[[")}, intact: true, spoil: func(span ptrace.Span) {
		value := span.Attributes().PutEmpty("deep")
		for range 40 {
			value = value.SetEmptySlice().AppendEmpty()
		}
	}},
}

func TestBadSpanIsStoredWithItsBatch(t *testing.T) {
	s, unchanged := serve(t, nil), spanForms{}
	for i, bad := range badSpans {
		traces, spans := newBatch(bad.name)
		addSpan(spans, 3*i+1)
		spoiled := addSpan(spans, 3*i+2)
		spoiled.Attributes().PutStr("flaw", bad.name)
		bad.spoil(spoiled)
		addSpan(spans, 3*i+3)
		require.NoError(t, s.SendTraces(t.Context(), traces), bad.name)
		if unchanged.add(traces); !bad.intact {
			delete(unchanged, spoiled.TraceID())
		}
	}
	s.atEveryStage(func(s *server) {
		assert.Equal(s.t, 3*len(badSpans), s.count(isSpan))
		s.requireTraces(unchanged)
		for i, bad := range badSpans {
			row := where(append([]string{filter("flaw", "=", bad.name)}, bad.passes...)...)
			assert.Equal(s.t, []instance.Group{{"COUNT": 1.0}}, s.query(row), bad.name)
			for column, value := range bad.shows {
				assert.Equal(s.t, []instance.Group{{column: value, "COUNT": 1.0}}, s.query(row, fmt.Sprintf(`"breakdowns": [%q]`, column)), bad.name)
			}
			if bad.name != "no ids" {
				trace, err := s.fetchTrace(traceID(3*i + 2))
				require.NoError(s.t, err, bad.name)
				assert.Equal(s.t, 1, trace.SpanCount(), bad.name)
			}
		}
	})
}

func TestNaNIsLeftOutOfAggregates(t *testing.T) {
	s := serve(t, nil)
	traces, spans := newBatch("shop")
	for i, number := range []float64{1, math.NaN(), math.Inf(1), 3} {
		addSpan(spans, i+1).Attributes().PutDouble("x", number)
	}
	s.send(traces)
	s.atEveryStage(func(s *server) {
		assert.Equal(s.t, []instance.Group{{"COUNT": 4.0, "AVG(x)": 2.0, "MAX(x)": 3.0}},
			s.query(`"calculations": [{"op": "COUNT"}, {"op": "AVG", "column": "x"}, {"op": "MAX", "column": "x"}]`))
	})
}
