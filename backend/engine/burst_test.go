package engine_test

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/burst"
	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/backend/task"
	"github.com/spanieldb/spaniel/internal/fakeaws"
	"github.com/spanieldb/spaniel/internal/querytest"
)

// bursting makes a node with four segments of five spans that only the bucket has, and a span in its head.
func bursting(t *testing.T, bucket *fakeaws.S3, function burst.Function) *querytest.Server {
	s := querytest.Start(t, querytest.WithBucket(bucket, 0), querytest.WithLambda(fakeaws.StartLambda(t, function), 10),
		func(o *node.Options) { o.Store.SegmentRows = 5 })
	for n := range 4 {
		s.Send(querytest.Spans(1+5*n, 5))
	}
	s.Flush()
	s.Send(querytest.Spans(21, 1))
	return s
}

func TestOnlyALargeScanBursts(t *testing.T) {
	bucket := fakeaws.StartS3(t)
	s := bursting(t, bucket, bucket.Runner())
	for minRows, want := range map[int]map[string]int{20: {"head": 1, "lambda": 4}, 21: {"head": 1, "s3": 4}} {
		s.Restart(func(o *node.Options) { o.Lambda.Burst.MinRows = minRows })
		answer := s.Ask(querytest.Totals, querytest.AllTime(light))
		assert.Equal(t, 21, answer.Count())
		assert.Subset(t, answer.Stats.Segments, want)
		assert.Equal(t, minRows == 20, answer.Stats.LambdaCalls > 0)
	}
}

func TestTheNodeScansWhatTheFunctionCannot(t *testing.T) {
	for want, spoil := range map[string]func(*task.Runner) burst.Function{
		"crash": func(*task.Runner) burst.Function {
			return fakeaws.Func(func(context.Context, []byte) ([]byte, error) { return nil, errors.New("crash") })
		},
		"more memory": func(r *task.Runner) burst.Function { r.MemoryBytes = 1; return r },
		"other":       func(r *task.Runner) burst.Function { r.Bucket = r.Bucket.Sub("other"); return r },
	} {
		t.Run(want, func(t *testing.T) {
			bucket := fakeaws.StartS3(t)
			s := bursting(t, bucket, spoil(bucket.Runner()))
			for range 2 {
				answer := s.Ask(querytest.Totals, querytest.AllTime(light))
				assert.Equal(t, 21, answer.Count())
				assert.Subset(t, answer.Stats.Segments, map[string]int{"s3": 4, "lambda": 0})
				require.Len(t, answer.Warnings, 1)
				assert.Contains(t, answer.Warnings[0], want)
			}
			assert.Equal(t, want != "crash", s.Node.Faults()["lambda"] == nil, "only a fault of the function's own pauses it")
		})
	}
}

func TestASegmentThatNobodyCanReadIsNamed(t *testing.T) {
	bucket := fakeaws.StartS3(t)
	s := bursting(t, bucket, bucket.Runner())
	key := bucket.Keys("*/*.segment")[1]
	require.NoError(t, bucket.Store().Delete(t.Context(), key))
	detail := s.Ask(querytest.Totals, querytest.AllTime(light)).Detail
	assert.Equal(t, 1, strings.Count(detail, key), detail)
}

func TestAPartialAnswerDoesNotBurstTwice(t *testing.T) {
	bucket := fakeaws.StartS3(t)
	runner, firstCalls := bucket.Runner(), atomic.Int64{}
	s := bursting(t, bucket, fakeaws.Func(func(ctx context.Context, payload []byte) ([]byte, error) {
		message, _ := task.ParseMessage(payload)
		body, _ := message.Unpack(ctx, nil)
		if asked, _ := task.DecodeTask(body); asked.Timeout < 10*time.Second { // a race is given longer
			firstCalls.Add(1)
		}
		return runner.Invoke(ctx, payload)
	}))
	s.Restart()
	require.NoError(t, bucket.Store().Delete(t.Context(), bucket.Keys("*/*.segment")[1]))
	answer := s.Ask(querytest.Totals+"&allow_partial=true", querytest.AllTime(light))
	assert.Equal(t, 16, answer.Count())
	assert.Len(t, answer.Missing, 1)
	assert.Subset(t, answer.Stats.Segments, map[string]int{"head": 1, "s3": 0, "lambda": 3})
	assert.LessOrEqual(t, firstCalls.Load(), int64(4))
}

func TestAPartialAnswerIsThatOfTheSegmentsThatAreLeft(t *testing.T) {
	bucket := fakeaws.StartS3(t)
	s := bursting(t, bucket, bucket.Runner())
	require.NoError(t, bucket.Store().Delete(t.Context(), bucket.Keys("*/*.segment")[1]))
	const times = `"start_time":1699999999,"time_range":10`
	answers := func() (replies []map[string]any) {
		for _, request := range [][2]string{
			{"query", `{` + times + `,"breakdowns":["n"],"calculations":[{"op":"SUM","column":"n"}]}`},
			{"query", `{` + times + `,"breakdowns":["root.n"]}`},
			{"rows", `{` + times + `,"orders":[{"column":"n"}]}`},
			{"bubbleup", `{"query":{` + times + `},"selection":[{"column":"n","op":">","value":12}]}`},
		} {
			status, text := s.Do(http.MethodPost, "/1/"+request[0]+"/shop?allow_partial=true", request[1])
			require.Equal(t, http.StatusOK, status, text)
			var reply map[string]any
			require.NoError(t, json.Unmarshal([]byte(text), &reply))
			delete(reply, "stats")
			delete(reply, "warnings")
			replies = append(replies, reply)
		}
		return replies
	}
	var got [][]map[string]any
	for _, concurrency := range []int{2, 4} { // with 2, the missing segment's neighbour is left over
		s.Restart(func(o *node.Options) { o.Lambda.Burst.Concurrency = concurrency })
		got = append(got, answers())
	}
	s.Restart(func(o *node.Options) { o.Lambda = nil })
	want := answers()
	assert.Equal(t, [][]map[string]any{want, want}, got)
}

func TestLargeTasksAndResultsPassThroughTheBucket(t *testing.T) {
	const groups = 300
	bucket, traces := fakeaws.StartS3(t), querytest.Spans(1, groups)
	s := querytest.Start(t, querytest.WithBucket(bucket, 0), querytest.WithLambda(fakeaws.StartLambda(t, bucket.Runner()), 1))
	for _, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		var text strings.Builder
		for range 1000 {
			text.WriteString(rand.Text())
		}
		span.Attributes().PutStr("text", text.String())
	}
	s.Send(traces)
	s.Flush()
	bucket.TakeRequests(http.MethodPut)
	// So many series need a second pass, whose task lists the groups.
	answer := s.Ask("/1/query/shop", `{"start_time":1699999999,"time_range":1000,"granularity":1,"breakdowns":["text"],"limit":290}`)
	assert.Len(t, answer.Data.Results, 290)
	assert.Equal(t, 2, answer.Stats.LambdaCalls)
	assert.Empty(t, answer.Warnings)
	assert.Len(t, slices.DeleteFunc(bucket.TakeRequests(http.MethodPut), func(r fakeaws.Request) bool { return r.Bytes < 6<<20 }), 3)
	require.Eventually(t, func() bool { return len(bucket.Keys("spill/*")) == 0 }, time.Minute, time.Millisecond)
}

func TestTheFunctionReadsOnlySegmentsUnderItsPrefix(t *testing.T) {
	bucket := fakeaws.StartS3(t)
	for _, key := range []string{"../partition-0/a.segment", "partition-0/../../a.segment", "/partition-0/a.segment", "partition-0/manifest"} {
		_, err := bucket.Runner().Run(t.Context(), &task.Task{Spec: []byte(querytest.AllTime(light)), Segments: []task.Segment{{Key: key, Bytes: 100, Tail: 50}}})
		require.ErrorContains(t, err, "is not a segment")
	}
	assert.Empty(t, bucket.TakeRequests(http.MethodGet))
}

func TestAQueryThatFitsItsBudgetFromDiskFitsFromS3(t *testing.T) {
	s := querytest.Start(t, querytest.WithBucket(fakeaws.StartS3(t), 0), func(o *node.Options) { o.Store.SegmentRows, o.Engine.Workers = 1, 8 })
	for n := range 8 {
		traces := querytest.Spans(1+n*10, 10)
		for _, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
			noise := make([]byte, 150<<10)
			rand.Read(noise)
			span.Attributes().PutStr("text", base64.StdEncoding.EncodeToString(noise))
		}
		s.Send(traces)
	}
	s.Flush()
	s.Restart(func(o *node.Options) { o.Engine.QueryBytes = 5 << 20 })
	assert.Equal(t, 80, s.Ask(querytest.Totals, querytest.AllTime(`"filters":[{"column":"text","op":"does-not-contain","value":"!"}]`)).Count())
}
