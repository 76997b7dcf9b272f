package bench

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/internal/querytest"
)

// BenchmarkDerived runs on a million spans in one segment. It also reports processor time, which other programs disturb less.
func BenchmarkDerived(b *testing.B) {
	const (
		average = `"calculations":[{"op":"AVG","column":"x"},{"op":"COUNT"}],"breakdowns":["service.name"]`
		grouped = `"breakdowns":["x"],"limit":20`
	)
	s := startNode(b, oneSegment, func(o *node.Options) { o.Engine.ResultCacheBytes = 0 })
	load(s, fullSegment)
	s.Flush()
	for _, q := range []struct{ name, expression, use string }{
		{"stored", `$duration_ms`, average},
		{"sli", `IF(AND(LT($duration_ms, 100), NOT(EXISTS($error))), 1, 0)`, average},
		{"arithmetic", `$duration_ms / 1000`, average},
		{"bucket", `BUCKET($duration_ms, 100, 0, 1000)`, grouped},
		{"hour", `FORMAT_TIME("%H", EVENT_TIMESTAMP())`, grouped},
		{"concat", `CONCAT($http.request.method, " ", $http.route)`, grouped},
		{"pattern", "REG_VALUE($db.query.text, `^(\\w+)`)", grouped},
		{"pattern-of-ids", "REG_MATCH($trace.trace_id, `^[0-7].*f$`)", grouped},
		{"text-of-numbers", `CONCAT($user_agent.name, ":", $duration_ms)`, grouped},
	} {
		spec := querytest.AllTime(fmt.Sprintf(`"calculated_fields":[{"name":"x","expression":%q}],%s`, q.expression, q.use))
		b.Run(q.name, func(b *testing.B) {
			before := processorTime(b)
			for b.Loop() {
				status, reply := s.Do(http.MethodPost, querytest.Totals, spec)
				require.Equal(b, http.StatusOK, status, reply)
			}
			b.ReportMetric((processorTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
