package engine_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spanieldb/spaniel/backend/engine"
	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/internal/fakeaws"
	"github.com/spanieldb/spaniel/internal/querytest"
)

// sendMinute seals a segment of one span, so many minutes after the epoch.
func sendMinute(s *querytest.Server, minute int) {
	traces := querytest.Spans(minute+1, 1)
	querytest.FirstSpan(traces).SetStartTimestamp(pcommon.Timestamp(querytest.Epoch+60*minute) * 1e9)
	s.Send(traces)
	s.Flush()
}

func panel(s *querytest.Server, first, minutes int) querytest.Answer {
	return s.Ask("/1/query/shop", fmt.Sprintf(`{"start_time":%d,"time_range":%d,"granularity":60}`, querytest.Epoch+60*first, 60*minutes))
}

func singleRows(o *node.Options) { o.Store.SegmentRows = 1 }

func TestARefreshScansOnlyWhatIsNew(t *testing.T) {
	s := querytest.Start(t, singleRows)
	for minute := range 10 {
		sendMinute(s, minute)
	}
	for range 2 {
		assert.Equal(t, 10, panel(s, 0, 10).Stats.Segments["disk"])
	}
	sendMinute(s, 10)
	refreshed := panel(s, 1, 10)
	assert.Equal(t, 10, refreshed.Count())
	assert.Subset(t, refreshed.Stats.Segments, map[string]int{"cache": 9, "disk": 1})

	for range 3 {
		result, err := run(engine.WithoutCache(t.Context()), t, s.Node.Engine, light, false)
		require.NoError(t, err)
		assert.EqualValues(t, 11, result.RowsRead)
	}
}

func TestARefreshOfManySegmentsInS3SeldomCallsTheFunction(t *testing.T) {
	const window, refreshes = 64, 16
	bucket := fakeaws.StartS3(t)
	s := querytest.Start(t, singleRows, querytest.WithBucket(bucket, 0), querytest.WithLambda(fakeaws.StartLambda(t, bucket.Runner()), 4))
	for minute := range window + refreshes {
		sendMinute(s, minute)
	}
	for range 2 {
		assert.Equal(t, window, panel(s, 0, window).Stats.Segments["lambda"])
	}
	scanned := 0
	for first := 1; first <= refreshes; first++ {
		answer := panel(s, first, window)
		assert.Equal(t, window, answer.Count())
		scanned += answer.Stats.Segments["lambda"]
	}
	assert.Less(t, scanned, 2*refreshes)
}

func TestTheCacheKeepsToItsSize(t *testing.T) {
	s := querytest.Start(t, singleRows, func(o *node.Options) { o.Engine.ResultCacheBytes = 8 << 10 })
	for minute := range 30 {
		sendMinute(s, minute)
	}
	for range 4 {
		answer := s.Ask(querytest.Totals, querytest.AllTime(light))
		assert.Equal(t, 30, answer.Count())
		assert.Positive(t, answer.Stats.Segments["disk"])
	}
}
