package bench

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/internal/fakeaws"
	"github.com/spanieldb/spaniel/internal/querytest"
)

func BenchmarkIngest(b *testing.B) {
	requests := slices.Collect(traffic(200_000, time.Minute))
	spans := 0
	for b.Loop() {
		s := startNode(b)
		for _, traces := range requests {
			s.Send(traces)
			spans += traces.SpanCount()
		}
		s.Flush()
		s.Close()
	}
	b.ReportMetric(float64(spans)/b.Elapsed().Seconds(), "spans/s")
}

// BenchmarkQuery runs on a million spans. The bucket is a stand-in in this process, so it adds work but no waiting.
func BenchmarkQuery(b *testing.B) {
	s := startNode(b, oneSegment)
	load(s, fullSegment)
	for _, tier := range []struct {
		name  string
		reach func()
	}{{"head", func() {}}, {"disk", s.Flush}, {"s3", func() { s.Restart(querytest.WithBucket(fakeaws.StartS3(b), 0)) }}} {
		tier.reach()
		for _, q := range []struct{ name, target, spec string }{
			{"slowest", querytest.Totals, slowest},
			{"series", "/1/query/__all__", twoColumns},
			{"by-trace", querytest.Totals, querytest.AllTime(`"breakdowns":["trace.trace_id"],"limit":10`)},
			{"substring", querytest.Totals, querytest.AllTime(`"filters":[{"column":"name","op":"contains","value":"cart"}]`)},
		} {
			b.Run(tier.name+"/"+q.name, func(b *testing.B) {
				for b.Loop() {
					status, reply := s.Do(http.MethodPost, q.target, q.spec)
					require.Equal(b, http.StatusOK, status, reply)
				}
			})
		}
	}
}
