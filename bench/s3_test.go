package bench

import (
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/internal/fakeaws"
	"github.com/spanieldb/spaniel/internal/querytest"
)

// segmentGets gives the number and bytes of the GETs of segments since the last call.
func segmentGets(bucket *fakeaws.S3) (gets int, bytes int64) {
	for _, r := range bucket.TakeRequests(http.MethodGet) {
		if strings.HasSuffix(r.Key, ".segment") {
			gets, bytes = gets+1, bytes+r.Bytes
		}
	}
	return gets, bytes
}

const twoColumns = `{"start_time":1700000000,"time_range":86400,"breakdowns":["name"],"calculations":[{"op":"P99","column":"duration_ms"}]}`

// coldQuery gives what a query of two columns, with its series, fetches of one segment with nothing cached.
func coldQuery(t testing.TB, spans int) (gets int, share float64) {
	bucket := fakeaws.StartS3(t)
	s := startNode(t, querytest.WithBucket(bucket, 0), oneSegment)
	load(s, spans)
	s.Flush()
	s.Restart()
	segmentGets(bucket)
	require.Equal(t, 1, s.Ask("/1/query/__all__", twoColumns).Stats.Segments["s3"])
	gets, bytes := segmentGets(bucket)
	status, _ := s.Node.Status()
	return gets, float64(bytes) / float64(status[0].BucketBytes)
}

func BenchmarkColdTwoColumnQuery(b *testing.B) {
	gets, share := coldQuery(b, fullSegment)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(gets), "GETs")
	b.ReportMetric(100*share, "%-of-segment")
}

func TestATwoColumnQueryFetchesLittleInFewRequests(t *testing.T) {
	gets, share := coldQuery(t, 50_000)
	assert.LessOrEqual(t, gets, 4)
	assert.Less(t, share, 0.15)
}

// coldLookups gives the mean and the most GETs of lookups of traces in segments that are only in the bucket,
// once another lookup has brought their footers and Bloom filters into memory.
func coldLookups(t testing.TB, segments int) (mean float64, most int) {
	const lookups, spansEach = 50, 3000
	bucket := fakeaws.StartS3(t)
	s := startNode(t, querytest.WithBucket(bucket, 0), func(o *node.Options) { o.Store.SegmentRows, o.Ingest.Window.Spans = 1, 1 })
	var ids []string
	for traces := range traffic(math.MaxInt, spansEach*time.Second/30) {
		s.Send(traces)
		if ids = append(ids, querytest.FirstSpan(traces).TraceID().String()); len(ids) == segments {
			break
		}
	}
	s.Flush()
	s.Restart()
	require.Len(t, bucket.Keys("*/*.segment"), segments)
	require.Zero(t, s.Trace("1").SpanCount())
	for i := range lookups {
		segmentGets(bucket)
		require.Positive(t, s.Trace(ids[i*segments/lookups]).SpanCount())
		gets, _ := segmentGets(bucket)
		mean, most = mean+float64(gets)/lookups, max(most, gets)
	}
	return mean, most
}

func BenchmarkTraceLookupOver1000ColdSegments(b *testing.B) {
	mean, most := coldLookups(b, 1000)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(mean, "mean-GETs")
	b.ReportMetric(float64(most), "most-GETs")
}

func TestATraceLookupFetchesFromFewSegments(t *testing.T) {
	_, most := coldLookups(t, 50)
	assert.LessOrEqual(t, most, 20)
}
