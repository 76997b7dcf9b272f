package jaeger_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/internal/alloctest"
	"github.com/spanieldb/spaniel/internal/querytest"
)

// ofTraceOne is querytest.Spans in the trace 1, with the attributes of their resource.
func ofTraceOne(first, count int) (ptrace.Traces, pcommon.Map) {
	traces := querytest.Spans(first, count)
	resource := traces.ResourceSpans().At(0)
	for _, span := range resource.ScopeSpans().At(0).Spans().All() {
		span.SetTraceID(pcommon.TraceID{15: 1})
	}
	return traces, resource.Resource().Attributes()
}

func fetch(s *querytest.Server) (status, spans int, mib float64) {
	var reply string
	mib = alloctest.MiB(func() { status, reply = s.Do(http.MethodGet, "/api/v3/traces/1", "") })
	return status, strings.Count(reply, `"spanId"`), mib
}

func TestATraceThroughManyServicesOpensEachColumnOnce(t *testing.T) {
	const services = 500
	s, all := querytest.Start(t), ptrace.NewTraces()
	for i := range services {
		traces, resource := ofTraceOne(i+1, 1)
		resource.PutStr("service.name", fmt.Sprint("service ", i))
		traces.ResourceSpans().MoveAndAppendTo(all.ResourceSpans())
	}
	s.Send(all)
	status, spans, mib := fetch(s)
	assert.Equal(t, http.StatusOK, status)
	assert.Equal(t, services, spans)
	assert.Less(t, mib, 20.0)
}

func withBudget(mib int64) func(*node.Options) {
	return func(o *node.Options) { o.Engine.QueryBytes = mib << 20 }
}

func putMany(into pcommon.Map, count int, value int64) {
	for i := range count {
		into.PutInt(fmt.Sprint("key ", i), value)
	}
}

func TestWhatAResourceHasIsHeldOnceInAFetchAndInAMerge(t *testing.T) {
	const count = 4000
	s := querytest.Start(t, withBudget(24))
	for _, first := range []int{1, 1 + count/2} {
		s.Flush()
		traces, resource := ofTraceOne(first, count/2)
		resource.PutStr("process.command_line", strings.Repeat("x", 30_000))
		putMany(resource, 500, 1)
		s.Send(traces)
	}
	for range 2 {
		status, spans, mib := fetch(s)
		assert.Equal(t, http.StatusOK, status)
		assert.Equal(t, count, spans)
		assert.Less(t, mib, 32.0)
		assert.Less(t, s.Trace("1").ResourceSpans().Len(), 8) // one for each piece of the reply
		assert.Less(t, alloctest.MiB(s.Flush), 40.0)
	}
}

func TestATraceOverTheBudgetComesBackInPieces(t *testing.T) {
	each := func(change func(ptrace.Span)) func(ptrace.Traces, pcommon.Map, int64) {
		return func(traces ptrace.Traces, _ pcommon.Map, _ int64) {
			for _, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
				change(span)
			}
		}
	}
	long, escaped := strings.Repeat("x", 10_000), strings.Repeat("\x01", 700)
	for name, change := range map[string]func(traces ptrace.Traces, resource pcommon.Map, pod int64){
		"wide rows":      func(_ ptrace.Traces, resource pcommon.Map, pod int64) { putMany(resource, 1000, pod) },
		"a long name":    each(func(s ptrace.Span) { s.SetName(long) }),
		"a long event":   each(func(s ptrace.Span) { s.Events().AppendEmpty().SetName(long) }),
		"escaped text":   each(func(s ptrace.Span) { s.Attributes().PutStr("text", escaped) }),
		"a long array":   each(func(s ptrace.Span) { _ = s.Attributes().PutEmptySlice("list").FromRaw(make([]any, 300)) }),
		"text in a list": each(func(s ptrace.Span) { s.Attributes().PutEmptySlice("list").AppendEmpty().SetStr(escaped) }),
	} {
		s := querytest.Start(t, withBudget(16))
		for pod := range 2 {
			traces, resource := ofTraceOne(1+1000*pod, 1000)
			change(traces, resource, int64(pod))
			s.Send(traces)
		}
		w := watch(s, "/api/v3/traces/1", `"spanId"`)
		assert.Equal(t, 2000, w.found, name)
		assert.Less(t, w.grownMiB(), 16.0, name)
	}
}

func TestASpanOverTheBudgetIsRefusedBeforeItIsBuilt(t *testing.T) {
	s, traces := querytest.Start(t, withBudget(16)), querytest.Spans(1, 1)
	for range 500 {
		querytest.FirstSpan(traces).Events().AppendEmpty().SetName(strings.Repeat("\x01", 10_000))
	}
	s.Send(traces)
	status, _, mib := fetch(s)
	assert.Equal(t, http.StatusUnprocessableEntity, status)
	assert.Less(t, mib, 20.0)
}

func TestRowsTooWideForOneBatchAllComeBack(t *testing.T) {
	s, all := querytest.Start(t), ptrace.NewTraces()
	for pod := range 3 {
		traces, resource := ofTraceOne(1+200*pod, 200)
		putMany(resource, 1000, int64(pod))
		traces.ResourceSpans().MoveAndAppendTo(all.ResourceSpans())
	}
	s.Send(all)
	s.Flush()
	s.Send(querytest.Spans(1000, 1))
	s.Flush() // which merges
	back := s.Trace("1")
	require.Equal(t, 600, back.SpanCount())
	for _, resource := range back.ResourceSpans().All() {
		n, _ := resource.ScopeSpans().At(0).Spans().At(0).Attributes().Get("n")
		assert.Equal(t, all.ResourceSpans().At(int(n.Int()-1)/200).Resource().Attributes().AsRaw(), resource.Resource().Attributes().AsRaw())
	}
}
