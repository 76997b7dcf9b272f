package node_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/burst"
	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/internal/fakeaws"
	"github.com/spanieldb/spaniel/internal/querytest"
)

var chaosSeeds = flag.Uint64("chaos.seeds", 2, "how many seeds the chaos test tries with each log")

// faults spoils requests at random. A seed fixes the test's steps, but not which request meets which fault.
type faults struct {
	mu     sync.Mutex
	random *rand.Rand
	late   []func() // writes that have failed, and may yet take effect
}

func (f *faults) roll(sides int) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.random.IntN(sides)
}

func (f *faults) intercept(w http.ResponseWriter, r *http.Request, server http.Handler) {
	switch roll := f.roll(20); {
	case roll == 0: // the SDK does not retry this
		fakeaws.Refuse(w, http.StatusForbidden, "AccessDenied")
	case roll == 1:
		fakeaws.Outage(w, r, server)
	case roll == 2:
		server.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	case roll == 3:
		server.ServeHTTP(httptest.NewRecorder(), r)
		fakeaws.Refuse(w, http.StatusForbidden, "AccessDenied")
	case roll == 4 && r.Method != http.MethodGet:
		f.postpone(r, server)
		fakeaws.Refuse(w, http.StatusForbidden, "AccessDenied")
	case roll == 5:
		time.Sleep(10 * time.Millisecond)
		fallthrough
	default:
		server.ServeHTTP(w, r)
	}
}

func (f *faults) postpone(r *http.Request, server http.Handler) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r = r.Clone(context.Background())
	r.Body = io.NopCloser(bytes.NewReader(body))
	f.mu.Lock()
	defer f.mu.Unlock()
	f.late = append(f.late, func() { server.ServeHTTP(httptest.NewRecorder(), r) })
}

func (f *faults) deliverLate() {
	f.mu.Lock()
	late := f.late
	f.late = nil
	f.mu.Unlock()
	for _, deliver := range late {
		deliver()
	}
}

func (f *faults) spoil(function burst.Function) fakeaws.Func {
	return func(ctx context.Context, payload []byte) ([]byte, error) {
		switch f.roll(10) {
		case 0:
			return nil, burst.ErrThrottled
		case 1:
			return nil, errors.New("crashed")
		case 2:
			time.Sleep(30 * time.Millisecond)
		}
		return function.Invoke(ctx, payload)
	}
}

func TestEachAcknowledgedSpanCountsOnceWhateverFails(t *testing.T) {
	for seed := range *chaosSeeds {
		t.Run(fmt.Sprint("embedded/", seed), func(t *testing.T) { runChaos(t, seed, false) })
		t.Run(fmt.Sprint("kafka/", seed), func(t *testing.T) { runChaos(t, seed, true) })
	}
}

func runChaos(t *testing.T, seed uint64, withKafka bool) {
	const steps, partitions = 60, 2
	random, f := rand.New(rand.NewPCG(seed, 0)), &faults{random: rand.New(rand.NewPCG(seed, 1))}
	bucket := fakeaws.StartS3(t)
	changes := []func(*node.Options){
		querytest.WithBucket(bucket, int64(random.IntN(3))*16<<10),
		querytest.WithLambda(fakeaws.StartLambda(t, f.spoil(bucket.Runner())), 4),
		func(o *node.Options) {
			o.Partitions, o.Store.SegmentRows, o.Ingest.HeadAge, o.Ingest.Tick = partitions, 40, 0, tick
			o.Bucket.DeletionDelay, o.Lambda.Burst.Pause, o.Lambda.Burst.MinRows = 100*time.Millisecond, tick, 100
		},
	}
	if withKafka {
		changes = append(changes, querytest.WithKafka(startKafka(t, partitions).ListenAddrs()...))
	}
	s := querytest.Start(t, changes...)
	bucket.Intercept(f.intercept)

	sent := 0
	send := func(first, count int) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			_, err := s.Producer.Traces(t.Context(), querytest.Spans(first, count))
			assert.NoError(c, err)
		}, patience, tick)
	}
	// check allows a refusal while there are faults, but never a wrong answer.
	check := func(mayRefuse bool) {
		if withKafka && s.Node.Flush(t.Context()) != nil { // queries may be a moment behind until then
			require.True(t, mayRefuse)
			return
		}
		answer := s.Ask(querytest.Totals, querytest.AllTime(`"calculations":[{"op":"COUNT"},{"op":"SUM","column":"n"}]`))
		if answer.Status != http.StatusServiceUnavailable || !mayRefuse {
			require.Equal(t, sent, answer.Count(), answer)
			require.EqualValues(t, sent*(sent+1)/2, answer.Data.Results[0].Data["SUM(n)"])
		}
	}
	restart := func(loseDisk bool) {
		if s.Close(); loseDisk {
			s.LoseDisk()
		}
		// A start makes so many requests that it would seldom get through.
		if s.Open() != nil {
			bucket.Intercept(nil)
			s.Restart()
			bucket.Intercept(f.intercept)
		}
	}
	for step := range steps {
		switch roll := random.IntN(12); {
		case roll < 5 || step == 0:
			again, count := random.IntN(min(sent, 10)+1), 1+random.IntN(20)
			send(sent+1-again, again+count)
			sent += count
		case roll < 7:
			check(true)
		case roll == 7:
			_ = s.Node.Flush(t.Context()) // it may fail
		case roll == 8:
			f.deliverLate()
		case roll == 9:
			time.Sleep(5 * tick)
		default:
			restart(withKafka && roll == 10)
		}
	}

	bucket.Intercept(nil)
	f.deliverLate()
	s.Restart()
	s.Flush()
	// Each partition is left with its window and catalog, and segments that a recovery needs.
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Len(c, bucket.Keys("*/*.window"), partitions)
		assert.Len(c, bucket.Keys("*/*.catalog"), partitions)
	}, patience, tick)
	check(false)
	if withKafka {
		s.LoseDisk()
		s.Restart()
		check(false)
	}
}
