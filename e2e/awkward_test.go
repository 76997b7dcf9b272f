package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/internal/instance"
)

func TestAwkwardTracesComeBackAsSent(t *testing.T) {
	for seed, settings := range []instance.Settings{
		nil,
		{storageKey + "partitions": 3, storageKey + "segments::max_rows": 300, storageKey + "segments::block_rows": 7},
	} {
		t.Run(fmt.Sprintf("seed %d", seed), func(t *testing.T) {
			s, generator, sent := serve(t, settings), awkward{seeded(uint64(seed))}, spanForms{}
			for i := range 40 {
				request := generator.request()
				sent.add(request)
				s.send(request)
				if i%4 == 0 {
					s.send(request)
				}
				if i%15 == 0 {
					s.flush() // so that traces straddle segments, some of them merged, and the head
				}
			}
			s.atEveryStage(func(s *server) { s.requireTraces(sent) })
		})
	}
}

// awkward makes valid OTLP that is easy to store wrongly. Its few keys and ids meet at every level and in every type.
type awkward struct{ *rand.Rand }

var (
	awkwardKeys = []string{
		"", "a", "a.b", "b", "A", "größe", "name", "error", "duration_ms", "span.kind", "trace.trace_id", "trace.span_id", "trace.parent_id",
		"service.name", "library.name", "attribute.name", "resource.a", "scope.a", "meta.annotation_type", "meta.truncated",
		"SampleRate", "sampleRate", "meta.sample_rate", "exception.message",
	}
	awkwardTexts = []string{
		"", " ", "500", "007", "1e3", "true", "null", "NaN", "[1]", "line\nbreak\x00", `"<&>\`, "日本語🐕", "exception",
		"00ff00ff00ff00ff", "00FF00FF00FF00FF", "123e4567-e89b-12d3-a456-426614174000",
	}
	awkwardIntegers = []int64{0, 1, -1, 10, 500, 1<<53 + 1, math.MaxInt64, math.MinInt64}
	awkwardFloats   = []float64{0, math.Copysign(0, -1), 0.1, 2.5, 500, 1e300, math.SmallestNonzeroFloat64, math.NaN(), math.Inf(1), math.Inf(-1)}
	awkwardTimes    = []pcommon.Timestamp{0, 1, noon, noon + 1, noon + 999_999_999, noon + 86_400_000_000_123, math.MaxInt64, math.MaxUint64}
	awkwardCounts   = []uint32{0, 0, 1, 0x301, math.MaxUint32}
	traceStates     = []string{"", "", "vendor=x,other=y", "ot=th:8"}
)

func pick[T any](a awkward, choices []T) T { return choices[a.IntN(len(choices))] }

func (a awkward) request() ptrace.Traces {
	traces := ptrace.NewTraces()
	for range 3 {
		resource := traces.ResourceSpans().AppendEmpty()
		resource.SetSchemaUrl(pick(a, awkwardTexts))
		a.describe(resource.Resource())
		for range 1 + a.IntN(2) {
			scope := resource.ScopeSpans().AppendEmpty()
			scope.SetSchemaUrl(pick(a, awkwardTexts))
			scope.Scope().SetName(pick(a, awkwardTexts))
			scope.Scope().SetVersion(pick(a, awkwardTexts))
			a.describe(scope.Scope())
			for range a.IntN(8) {
				a.fillSpan(scope.Spans().AppendEmpty())
			}
		}
	}
	return traces
}

// identify gives a span or a link its context. Some spans of a trace share their id.
func (a awkward) identify(target interface {
	SetTraceID(pcommon.TraceID)
	SetSpanID(pcommon.SpanID)
	SetFlags(uint32)
	TraceState() pcommon.TraceState
},
) {
	target.SetTraceID(traceID(1 + a.IntN(60)))
	target.SetSpanID(spanID(1 + a.IntN(20)))
	target.SetFlags(pick(a, awkwardCounts))
	target.TraceState().FromRaw(pick(a, traceStates))
}

func (a awkward) fillSpan(span ptrace.Span) {
	a.identify(span)
	a.describe(span)
	span.SetParentSpanID(spanID(a.IntN(20)))
	span.SetName(pick(a, awkwardTexts))
	span.SetKind(ptrace.SpanKind(a.IntN(7)))
	span.SetStartTimestamp(pick(a, awkwardTimes))
	span.SetEndTimestamp(pick(a, awkwardTimes))
	span.Status().SetCode(ptrace.StatusCode(a.IntN(4)))
	span.Status().SetMessage(pick(a, awkwardTexts))
	span.SetDroppedEventsCount(pick(a, awkwardCounts))
	span.SetDroppedLinksCount(pick(a, awkwardCounts))
	for range a.IntN(4) {
		event := span.Events().AppendEmpty()
		event.SetName(pick(a, awkwardTexts))
		event.SetTimestamp(pick(a, awkwardTimes))
		a.describe(event)
	}
	for range a.IntN(3) {
		link := span.Links().AppendEmpty()
		a.identify(link)
		a.describe(link)
	}
}

func (a awkward) describe(target interface {
	Attributes() pcommon.Map
	SetDroppedAttributesCount(uint32)
},
) {
	target.SetDroppedAttributesCount(pick(a, awkwardCounts))
	a.fillMap(target.Attributes(), 0)
}

func (a awkward) fillMap(entries pcommon.Map, depth int) {
	for range a.IntN(max(7-2*depth, 2)) {
		a.fillValue(entries.PutEmpty(pick(a, awkwardKeys)), depth+1)
	}
}

func (a awkward) fillValue(value pcommon.Value, depth int) {
	switch a.IntN(10) {
	case 0, 1, 2:
		value.SetStr(pick(a, awkwardTexts))
	case 3:
		value.SetInt(pick(a, awkwardIntegers))
	case 4:
		value.SetDouble(pick(a, awkwardFloats))
	case 5:
		value.SetBool(a.IntN(2) == 0)
	case 6:
		value.SetEmptyBytes().FromRaw([]byte("\xff" + pick(a, awkwardTexts)))
	case 7:
		items := value.SetEmptySlice()
		for range a.IntN(3) {
			a.fillValue(items.AppendEmpty(), depth+1)
		}
	case 8:
		a.fillMap(value.SetEmptyMap(), depth)
	default: // it stays empty
	}
}
