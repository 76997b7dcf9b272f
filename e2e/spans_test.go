package e2e

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

var noon = pcommon.NewTimestampFromTime(time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC))

// newBatch gives a request from one service, and its empty list of spans.
func newBatch(service string) (ptrace.Traces, ptrace.SpanSlice) {
	traces := ptrace.NewTraces()
	resource := traces.ResourceSpans().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", service)
	return traces, resource.ScopeSpans().AppendEmpty().Spans()
}

// addSpan adds an ordinary span of 1 ms, whose span id and trace id are both made of a number from 1.
func addSpan(spans ptrace.SpanSlice, number int) ptrace.Span {
	span := spans.AppendEmpty()
	span.SetTraceID(traceID(number))
	span.SetSpanID(spanID(number))
	span.SetName("work")
	span.SetStartTimestamp(noon)
	span.SetEndTimestamp(noon + pcommon.Timestamp(time.Millisecond))
	return span
}

func traceID(number int) (id pcommon.TraceID) {
	binary.BigEndian.PutUint64(id[8:], uint64(number))
	return id
}

func spanID(number int) (id pcommon.SpanID) {
	binary.BigEndian.PutUint64(id[:], uint64(number))
	return id
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// noise is letters that hardly compress.
func noise(random *rand.Rand, length int) string {
	letters := make([]byte, length)
	for i := range letters {
		letters[i] = 'A' + byte(random.IntN(26))
	}
	return string(letters)
}

// oneSpan is a request with the span of a number.
func oneSpan(service string, number int) (ptrace.Traces, ptrace.Span) {
	traces, spans := newBatch(service)
	return traces, addSpan(spans, number)
}
