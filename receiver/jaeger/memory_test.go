package jaeger_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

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
