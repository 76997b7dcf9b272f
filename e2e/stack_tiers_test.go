//go:build stack

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/internal/shop"
	"github.com/spanieldb/spaniel/internal/stack"
)

func testShopInEveryTier(t *testing.T, servers *stack.Stack) {
	s, sent := deploy(t, servers, nil), spanForms{}
	opening := noon.AsTime()
	traffic := shop.New(1, opening, opening.Add(10*time.Minute))
	var spans, records int
	for minute := range 20 {
		traces, logs := traffic.Until(opening.Add(time.Duration(minute+1) * time.Minute))
		s.gateway.send(traces)
		require.NoError(t, s.gateway.SendLogs(t.Context(), logs))
		sent.add(traces)
		spans, records = spans+traces.SpanCount(), records+logs.LogRecordCount()
	}
	s.compareTiers(sent, func(node *server) {
		assert.Equal(node.t, spans, node.count(isSpan))
		assert.Equal(node.t, records, node.count(filter("meta.signal_type", "=", "log")))
	})
}

func testCaptureInEveryTier(t *testing.T, servers *stack.Stack) {
	const name = "otel-demo-astronomy"
	path := filepath.Join(captureFolder, name+captureSuffix)
	if _, err := os.Stat(path); err != nil {
		t.Skip(err)
	}
	s := deploy(t, servers, nil)
	s.compareTiers(s.gateway.load(path), knownFacts[name])
}

// compareTiers moves the rows from tier to tier. Each must have the traces and the known facts, and answer as the head did.
func (s *site) compareTiers(sent spanForms, checkFacts func(node *server)) {
	s.node.awaitFresh()
	queries, fromHead := variedQueries(s.node.timeOfAny(sent)), map[string]any{}
	for _, tier := range []struct {
		name  string
		enter func()
	}{
		{"head", func() {}},
		{"disk", s.node.flush},
		{"s3", func() { s.replaceNode(stack.FromS3()) }},
		{"lambda", func() { s.replaceNode(stack.ThroughLambda(emulators / 2)) }},
	} {
		tier.enter()
		s.t.Run(tier.name, func(t *testing.T) {
			node, s3Requests := s.node.in(t), 0
			for name, specification := range queries {
				got := node.ask(specification)
				assert.Equal(t, []string{tier.name}, got.tiers(), name)
				assert.Equal(t, tier.name == "lambda", got.Stats.LambdaMS > 0, "%s took %v ms of Lambda", name, got.Stats.LambdaMS)
				s3Requests += got.Stats.S3Requests
				if tier.name == "head" {
					fromHead[name] = got.Data
					require.NotEmpty(t, got.Data.(map[string]any)["series"], "%s finds no row", name)
				}
				// Sums of floats differ by the order of their terms.
				assert.Empty(t, cmp.Diff(fromHead[name], got.Data, cmpopts.EquateApprox(1e-9, 0)), name)
			}
			assert.Equal(t, tier.name == "s3" || tier.name == "lambda", s3Requests > 0, "%d requests of S3", s3Requests)
			checkFacts(node)
			node.requireTraces(sent.sample(100))
		})
	}
}

// timeOfAny gives the start of a span that was sent.
func (s *server) timeOfAny(sent spanForms) (start time.Time) {
	for id := range sent.sample(1) {
		trace, err := s.fetchTrace(id)
		require.NoError(s.t, err)
		start = trace.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).StartTimestamp().AsTime()
	}
	return start
}

// variedQueries has every kind of calculation, filter and group, on columns that any traffic has. Some cover only a minute or so around a time.
func variedQueries(around time.Time) map[string]string {
	ofDuration := func(ops ...string) string {
		list := `"calculations": [{"op": "COUNT"}`
		for _, op := range ops {
			list += fmt.Sprintf(`, {"op": %q, "column": "duration_ms"}`, op)
		}
		return list + "]"
	}
	nearby := func(fields string) string {
		return fmt.Sprintf(`{%s, "start_time": %d, "time_range": 90, "granularity": 5}`, fields, around.Unix()-45)
	}
	return map[string]string{
		"count":       overAllTime(),
		"sums":        overAllTime(ofDuration("SUM", "AVG", "MIN", "MAX"), `"breakdowns": ["service.name"]`),
		"percentiles": overAllTime(ofDuration("P50", "P99", "P999"), `"breakdowns": ["service.name", "name"]`),
		"heatmap":     overAllTime(ofDuration("HEATMAP"), `"breakdowns": ["span.kind"]`),
		"distinct": overAllTime(`"calculations": [{"op": "COUNT_DISTINCT", "column": "trace.trace_id"}, {"op": "COUNT_DISTINCT", "column": "name"}]`,
			`"breakdowns": ["service.name"]`),
		"slowest traces": overAllTime(ofDuration("MAX"), where(isSpan), `"breakdowns": ["trace.trace_id"], "limit": 20`,
			`"orders": [{"op": "MAX", "column": "duration_ms", "order": "descending"}]`),
		"havings":            overAllTime(`"breakdowns": ["name"], "havings": [{"calculate_op": "COUNT", "op": ">", "value": 100}]`),
		"errors":             overAllTime(where(filter("error", "=", true)), `"breakdowns": ["service.name", "status_message"]`),
		"sparse mixed group": overAllTime(`"breakdowns": ["http.status_code", "http.response.status_code", "user.id"], "limit": 200`),
		"roots":              overAllTime(where(isSpan, filter("trace.parent_id", "does-not-exist", nil)), `"breakdowns": ["name"]`),
		"either filter": overAllTime(where(filter("name", "contains", "art"), filter("duration_ms", ">", 50), filter("service.name", "in", []string{"checkout", "payment"})),
			`"filter_combination": "OR", "breakdowns": ["service.name"]`),
		"series":         nearby(ofDuration("P95", "AVG") + `, "breakdowns": ["service.name"]`),
		"heatmap series": nearby(ofDuration("HEATMAP")),
	}
}
