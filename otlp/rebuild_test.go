package otlp_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata"
	"go.opentelemetry.io/collector/pdata/xpdata/entity"

	"github.com/spanieldb/spaniel/internal/querytest"
)

// requireRoundTrip checks that traces 1 to count come back from the head, and from a segment.
func requireRoundTrip(t *testing.T, count int, makeTrace func(n int) ptrace.Traces) {
	s := querytest.Start(t)
	all, want := ptrace.NewTraces(), map[string][]string{}
	for n := 1; n <= count; n++ {
		traces := makeTrace(n)
		want[fmt.Sprintf("%x", n)] = querytest.Canonical(t, traces)
		traces.ResourceSpans().MoveAndAppendTo(all.ResourceSpans())
	}
	s.Send(all)
	for _, where := range []string{"head", "segment"} {
		for id, spans := range want {
			require.Equal(t, spans, querytest.Canonical(t, s.Trace(id)), "trace %s in the %s", id, where)
		}
		s.Flush()
	}
}

func TestEachCaseOfFlatteningComesBack(t *testing.T) {
	for name, c := range spanCases {
		t.Run(name, func(t *testing.T) { requireRoundTrip(t, 1, func(int) ptrace.Traces { return c.traces(t) }) })
	}
}

func TestOfRepeatedKeysTheFirstComesBack(t *testing.T) {
	repeat := func(into pcommon.Map) (last pcommon.Value) {
		var entries xpdata.MapBuilder
		for i, key := range []string{"z", "a", "z", "a", "m"} {
			entries.AppendEmpty(key).SetInt(int64(i))
		}
		entries.UnsafeIntoMap(into)
		last, _ = into.Get("m")
		return last
	}
	s, traces := querytest.Start(t), querytest.Spans(1, 1)
	repeat(repeat(querytest.FirstSpan(traces).Attributes()).SetEmptyMap())
	s.Send(traces)
	want := columns{"z": int64(0), "a": int64(1), "m": columns{"z": int64(0), "a": int64(1), "m": int64(4)}}
	require.Equal(t, want, querytest.FirstSpan(s.Trace("1")).Attributes().AsRaw())
}

func choose[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// putRivals adds attributes whose keys compete with built-ins, with each other and with the names that the losers get.
func putRivals(t *testing.T, random *rand.Rand, into pcommon.Map) {
	for range random.IntN(7) {
		key := choose(random, "", "a", "a", "a.b", "name", "error", "duration_ms", "trace.trace_id", "trace.span_id", "trace.parent_id",
			"trace.link.trace_id", "status_code", "status_message", "library.name", "library.version", "schema_url", "meta.annotation_type",
			"meta.sample_rate", "meta.truncated", "sampleRate", "SampleRate", "exception.message", "service.name")
		value := choose[any](random, nil, "", "link", traceID, 3, 2.5, math.Copysign(0, -1), math.NaN(), true,
			[]byte{}, []any{[]any{nil}, 1.0}, columns{}, columns{"b": 1}, columns{"": "x"}, nested(7))
		require.NoError(t, into.PutEmpty(choose(random, "", "", "", "attribute.", "scope.", "resource.")+key).FromRaw(value))
	}
}

func TestEveryFieldAndAnyMixOfNamesComesBack(t *testing.T) {
	requireRoundTrip(t, 600, func(n int) ptrace.Traces {
		random, traces := rand.New(rand.NewPCG(uint64(n), 0)), querytest.Spans(n, 1)
		text := func() string { return choose(random, "", "a", "exception") }
		number := func() uint32 { return choose[uint32](random, 0, 1, math.MaxUint32) }
		moment := func() pcommon.Timestamp {
			return choose(random, 0, 1, start, start+pcommon.Timestamp(random.Uint64()>>random.IntN(64)), math.MaxUint64)
		}
		type attributed interface {
			Attributes() pcommon.Map
			SetDroppedAttributesCount(uint32)
		}
		resource, span := traces.ResourceSpans().At(0), querytest.FirstSpan(traces)
		scope := resource.ScopeSpans().At(0)
		levels := []attributed{resource.Resource(), scope.Scope(), span}
		resource.SetSchemaUrl(text())
		for range random.IntN(3) {
			ref := entity.ResourceEntityRefs(resource.Resource()).AppendEmpty()
			ref.SetType(text())
			ref.SetSchemaUrl(text())
			ref.IdKeys().Append(text(), text())
			ref.DescriptionKeys().Append(text())
		}
		scope.SetSchemaUrl(text())
		scope.Scope().SetName(text())
		scope.Scope().SetVersion(text())
		span.SetName(text())
		span.SetSpanID(choose(random, span.SpanID(), pcommon.SpanID{}))
		span.SetParentSpanID(choose(random, span.SpanID(), pcommon.SpanID{}))
		span.SetKind(choose[ptrace.SpanKind](random, 0, 5, 6, -1))
		span.SetStartTimestamp(moment())
		span.SetEndTimestamp(moment())
		span.TraceState().FromRaw(text())
		span.Status().SetCode(choose[ptrace.StatusCode](random, 0, 2, 9, -1))
		span.Status().SetMessage(text())
		span.SetFlags(number())
		span.SetDroppedEventsCount(number())
		span.SetDroppedLinksCount(number())
		for range random.IntN(3) {
			e, link := span.Events().AppendEmpty(), span.Links().AppendEmpty()
			e.SetName(text())
			e.SetTimestamp(moment())
			link.SetTraceID(choose(random, span.TraceID(), pcommon.TraceID{}))
			link.SetSpanID(span.ParentSpanID())
			link.TraceState().FromRaw(text())
			link.SetFlags(number())
			levels = append(levels, e, link)
		}
		for _, level := range levels {
			putRivals(t, random, level.Attributes())
			level.SetDroppedAttributesCount(number())
		}
		return traces
	})
}
