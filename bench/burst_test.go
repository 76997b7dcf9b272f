package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/burst"
	"github.com/spanieldb/spaniel/backend/manifest"
	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/backend/task"
	"github.com/spanieldb/spaniel/internal/fakeaws"
	"github.com/spanieldb/spaniel/internal/querytest"
)

// delays is the simulation's model of Lambda and S3. The numbers are assumptions, not measurements.
type delays struct {
	start time.Duration
	// A task waits for two rounds of GETs, for footers and then columns, and for its bytes.
	get            time.Duration
	bytesPerSecond float64
	// A share of calls takes straggle longer, and another is throttled.
	stragglers, throttled float64
	straggle              time.Duration
}

var realistic = delays{start: 50 * time.Millisecond, get: 30 * time.Millisecond, bytesPerSecond: 80e6, stragglers: 0.02, throttled: 0.02, straggle: 2 * time.Second}

// replayer is a simulated function. Every segment that it is asked for stands for one real one. It runs
// a task of each size for real once, and after that replays the result and the time that the scan took.
type replayer struct {
	delays
	runner *task.Runner
	key    string

	mu       sync.Mutex
	recorded map[string]recording
}

type recording struct {
	reply []byte
	took  time.Duration
}

func (r *replayer) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	if rand.Float64() < r.throttled {
		return nil, burst.ErrThrottled
	}
	recorded, err := r.recall(ctx, payload)
	wait := r.start + 2*r.get + recorded.took
	if rand.Float64() < r.stragglers {
		wait += r.straggle
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return recorded.reply, err
}

func (r *replayer) recall(ctx context.Context, payload []byte) (recording, error) {
	request, err := task.ParseMessage(payload)
	if err != nil {
		return recording{}, err
	}
	body, err := request.Unpack(ctx, nil)
	if err != nil {
		return recording{}, err
	}
	t, err := task.DecodeTask(body)
	if err != nil {
		return recording{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	name := fmt.Sprintf("%d %s %s", len(t.Segments), t.Spec, t.Only)
	if recorded, ok := r.recorded[name]; ok {
		return recorded, nil
	}
	for i := range t.Segments {
		t.Segments[i].Key = r.key
	}
	began := time.Now()
	result, err := r.runner.Run(ctx, t)
	if err != nil {
		return recording{}, err
	}
	recorded := recording{took: time.Since(began) + time.Duration(float64(result.BytesRead)/r.bytesPerSecond*float64(time.Second))}
	reply, err := task.Pack(ctx, r.runner.Bucket, result.Encode(), task.MaxInlineBytes)
	if err == nil {
		recorded.reply, err = json.Marshal(reply)
	}
	r.recorded[name] = recorded
	return recorded, err
}

// simulation is a real node, whose manifest lists one real segment under many names.
type simulation struct {
	*querytest.Server
	t       testing.TB
	bucket  *fakeaws.S3
	segment manifest.Segment
}

func simulate(t testing.TB, spans int, model delays) *simulation {
	s := &simulation{t: t, bucket: fakeaws.StartS3(t)}
	function := &replayer{delays: model, runner: s.bucket.Runner(), recorded: map[string]recording{}}
	s.Server = startNode(t, querytest.WithBucket(s.bucket, 0), querytest.WithLambda(fakeaws.StartLambda(t, function), 1), oneSegment)
	load(s.Server, spans)
	s.Flush()
	function.key = s.bucket.Keys("*/*.segment")[0]
	return s
}

func (s *simulation) resize(segments, concurrency int) {
	s.Close()
	keeper := manifest.NewKeeper(s.bucket.Store().Sub("partition-0"))
	m, _, err := keeper.Load(s.t.Context())
	require.NoError(s.t, err)
	s.segment, m.Segments = m.Segments[0], nil
	for n := range segments {
		s.segment.Name = fmt.Sprint(n, ".segment")
		m.Segments = append(m.Segments, s.segment)
	}
	require.NoError(s.t, keeper.Write(s.t.Context(), m, func(string) {}))
	s.Restart(func(o *node.Options) { o.Store.SegmentRows, o.Lambda.Burst.Concurrency = 1, concurrency })
}

// ask checks that the function has counted each segment once.
func (s *simulation) ask(segments int) querytest.Stats {
	answer := s.Ask(querytest.Totals, slowest)
	require.Equal(s.t, http.StatusOK, answer.Status, answer.Detail)
	require.Equal(s.t, segments, answer.Stats.Segments["lambda"], answer.Warnings)
	rows := 0
	for _, result := range answer.Data.Results {
		rows += int(result.Data["COUNT"].(float64))
	}
	require.Equal(s.t, segments*s.segment.Rows, rows)
	return answer.Stats
}

const slowest = `{"start_time":1700000000,"time_range":86400,"breakdowns":["service.name","name"],
	"calculations":[{"op":"P99","column":"duration_ms"},{"op":"COUNT"}]}`

func BenchmarkSimulatedBurst(b *testing.B) {
	s := simulate(b, fullSegment, realistic)
	for _, segments := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint("segments=", segments), func(b *testing.B) {
			const defaultConcurrency = 500
			if each := segments / defaultConcurrency; each > 1 { // record a task while hundreds of calls are not using the CPU
				s.resize(each, 1)
				s.ask(each)
			}
			s.resize(segments, defaultConcurrency)
			s.ask(segments) // which records the results
			const runs = 21
			var took []float64
			var total, calls, lambdaMs, memory float64
			for range runs {
				time.Sleep(realistic.straggle) // for the losers of the last races to give their slots back
				began := time.Now()
				stats := s.ask(segments)
				took = append(took, time.Since(began).Seconds()*1000)
				total += took[len(took)-1]
				calls, lambdaMs, memory = calls+float64(stats.LambdaCalls), lambdaMs+stats.LambdaMs, max(memory, float64(stats.MemoryBytes))
			}
			slices.Sort(took)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took[runs/2], "median-ms")
			b.ReportMetric(total/runs, "mean-ms")
			b.ReportMetric(took[runs-1], "worst-ms")
			b.ReportMetric(calls/runs, "calls")
			b.ReportMetric(lambdaMs/runs/1000, "lambda-s")
			b.ReportMetric(memory/1024, "merge-KiB")
		})
	}
}

func TestTheMergesMemoryDoesNotGrowWithTheTasks(t *testing.T) {
	s := simulate(t, 20_000, delays{bytesPerSecond: 1e12, throttled: 0.02})
	var memory []int
	for _, tasks := range []int{10, 300} {
		s.resize(tasks, tasks)
		memory = append(memory, s.ask(tasks).MemoryBytes)
	}
	assert.Positive(t, memory[0])
	assert.Equal(t, memory[0], memory[1])
}
