package shop

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

var (
	opening = time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	rollout = opening.Add(5 * time.Minute)
	closing = rollout.Add(5 * time.Minute)
)

type build struct{ service, version string }

func spansByBuild(traces ptrace.Traces) map[build][]ptrace.Span {
	spans := map[build][]ptrace.Span{}
	for _, resource := range traces.ResourceSpans().All() {
		attributes := resource.Resource().Attributes().AsRaw()
		b := build{attributes["service.name"].(string), attributes["service.version"].(string)}
		for _, span := range resource.ScopeSpans().At(0).Spans().All() {
			spans[b] = append(spans[b], span)
		}
	}
	return spans
}

func medianServingTime(spans []ptrace.Span) time.Duration {
	var times []time.Duration
	for _, span := range spans {
		if span.Kind() == ptrace.SpanKindServer {
			times = append(times, time.Duration(span.EndTimestamp()-span.StartTimestamp()))
		}
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func TestOneBuildIsSlowFromTheRolloutOn(t *testing.T) {
	slow := build{SlowService, SlowVersion}
	for seed := range uint64(5) {
		shop := New(seed, opening, rollout)
		before, _ := shop.Until(rollout.Add(-time.Second))
		assert.NotContains(t, spansByBuild(before), slow, "seed %d", seed)

		after, _ := shop.Until(closing)
		builds := spansByBuild(after)
		require.Len(t, builds, len(versions)+1, "seed %d", seed)
		for other, spans := range builds {
			if other != slow {
				assert.Greater(t, medianServingTime(builds[slow]), 5*medianServingTime(spans), "seed %d, against %v", seed, other)
			}
		}
	}
}

func TestTheSeedDecidesTheTraffic(t *testing.T) {
	generate := func(seed uint64) ptrace.Traces {
		traces, _ := New(seed, opening, rollout).Until(opening.Add(10 * time.Second))
		return traces
	}
	first := generate(1)
	assert.Equal(t, first, generate(1))
	assert.NotEqual(t, first, generate(2))
}

func TestSpansAndLogsFormWholeTraces(t *testing.T) {
	traces, logs := New(1, opening, rollout).Until(closing)
	byID := map[pcommon.SpanID]ptrace.Span{}
	for _, spans := range spansByBuild(traces) {
		for _, span := range spans {
			byID[span.SpanID()] = span
		}
	}
	require.Len(t, byID, traces.SpanCount())
	exceptions := 0
	for _, span := range byID {
		exceptions += span.Events().Len()
		if span.ParentSpanID().IsEmpty() {
			continue
		}
		parent, ok := byID[span.ParentSpanID()]
		require.True(t, ok, "%s has no parent", span.Name())
		assert.Equal(t, parent.TraceID(), span.TraceID())
		assert.True(t, parent.StartTimestamp() < span.StartTimestamp() && span.EndTimestamp() < parent.EndTimestamp(), "%s is outside its parent", span.Name())
		assert.True(t, failed(parent) || !failed(span), "the failure of %s did not reach its parent", span.Name())
	}
	assert.Positive(t, exceptions)
	require.Positive(t, logs.LogRecordCount())
	for _, resource := range logs.ResourceLogs().All() {
		for _, record := range resource.ScopeLogs().At(0).LogRecords().All() {
			assert.Equal(t, byID[record.SpanID()].TraceID(), record.TraceID())
		}
	}
}
