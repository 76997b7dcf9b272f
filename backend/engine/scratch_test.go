package engine_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/internal/querytest"
)

// sealVisits seals 70,000 spans over 1,000 seconds. They have 100 routes, and the columns a to d have 5,000 values each.
func sealVisits(t *testing.T, changes ...func(*node.Options)) *querytest.Server {
	const spans = 70_000
	s, traces := querytest.Start(t, changes...), querytest.Spans(1, spans)
	for i, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		span.SetStartTimestamp(pcommon.Timestamp(querytest.Epoch+i%1000) * 1e9)
		span.Attributes().PutStr("route", fmt.Sprint("/", i%100))
		for _, name := range "abcd" {
			span.Attributes().PutStr(string(name), fmt.Sprint("user-", i%5000))
		}
	}
	s.Send(traces)
	s.Flush()
	return s
}

func bySecond(fields string) string {
	return fmt.Sprintf(`{"start_time":%d,"time_range":1000,"granularity":1,%s}`, querytest.Epoch, fields)
}

func distinctCounts(columns ...string) string {
	return `"calculations":[{"op":"COUNT_DISTINCT","column":"` + strings.Join(columns, `"},{"op":"COUNT_DISTINCT","column":"`) + `"}]`
}

func TestASmallResultIsKeptHoweverItWasFound(t *testing.T) {
	s := sealVisits(t, func(o *node.Options) { o.Engine.Workers = 1 })
	for name, request := range map[string][2]string{
		"groups left out": {querytest.Totals, `"breakdowns":["route"],"limit":10`},
		"codes marked":    {"/1/query/shop", distinctCounts("a")},
		"ranked first":    {"/1/query/shop", `"breakdowns":["a"],"limit":10`},
	} {
		t.Run(name, func(t *testing.T) {
			var answer querytest.Answer
			for range 3 {
				answer = s.Ask(request[0], bySecond(request[1]))
			}
			assert.Equal(t, 1, answer.Stats.Segments["cache"])
		})
	}
}

func TestSeveralSmallDistinctCountsFitASmallBudget(t *testing.T) {
	s := sealVisits(t, func(o *node.Options) { o.Engine.Workers, o.Engine.QueryBytes = 1, 12<<20 })
	answer := s.Ask("/1/query/shop", bySecond(distinctCounts("a", "b", "c", "d")))
	assert.Equal(t, http.StatusOK, answer.Status, answer.Detail)
}
