//go:build stack

package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spanieldb/spaniel/internal/instance"
	"github.com/spanieldb/spaniel/internal/stack"
)

func testDiskLoss(t *testing.T, servers *stack.Stack) {
	const rounds = 8
	s := deploy(t, servers, instance.Settings{storageKey + "segments::max_rows": 2000})
	random, load := seeded(1), &gatewayLoad{gateway: s.gateway}
	var trimmed int64
	for round := range rounds {
		oldest := int(load.batches.Load())
		stopLoad := load.start()
		var flush sync.WaitGroup
		if round%2 == 1 {
			node := s.node.Client
			flush.Go(func() { _, _ = node.Call(t.Context(), http.MethodPost, instance.FlushPath, "") }) // the kill may cut it short
		}
		load.await(20 + random.Int64N(maxBatchesPerRound))
		s.loseNode()
		flush.Wait()
		trimmed = s.trimToCommitted() // so that only S3 has those records
		s.node.start()
		if round%startKillEvery == startKillEvery-1 {
			load.await(1 + random.Int64N(5))
			s.loseNode() // in its replay
			s.node.start()
		}
		stopLoad()
		s.gateway.send(numberedBatch(0)) // the new node must know these as duplicates
		s.gateway.send(numberedBatch(oldest))
		s.node.awaitFresh()
		(&crashRun{server: s.node, batches: int(load.batches.Load())}).requireAcknowledgedOnce(oldest)
	}
	require.Positive(t, trimmed, "Kafka alone could have restored the node")
	s.node.flush()
	s.replaceNode(stack.FromS3())
	s.node.flush() // it allows larger segments, and one that it merges is on disk until it is published
	assert.Equal(t, []string{"s3"}, s.node.ask(overAllTime()).tiers())
	(&crashRun{server: s.node, batches: int(load.batches.Load())}).requireAcknowledgedOnce(0)
	t.Logf("%d disks lost under load; %d spans; %d records deleted from Kafka", rounds+rounds/startKillEvery, load.batches.Load()*spansPerBatch, trimmed)
}

// gatewayLoad sends numbered batches, all of which must be acknowledged.
type gatewayLoad struct {
	gateway *server
	batches atomic.Int64
}

// start sends until stop is called, which waits for the last acknowledgements.
func (l *gatewayLoad) start() (stop func()) {
	var sending sync.WaitGroup
	var stopped atomic.Bool
	t := l.gateway.t
	for range senders {
		sending.Go(func() {
			for !stopped.Load() && assert.NoError(t, l.gateway.SendTraces(t.Context(), numberedBatch(int(l.batches.Add(1))-1))) {
				time.Sleep(pause) // which leaves the node time to upload
			}
		})
	}
	stop = func() {
		stopped.Store(true)
		sending.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// await returns after some more batches.
func (l *gatewayLoad) await(more int64) {
	target := l.batches.Load() + more
	require.Eventually(l.gateway.t, func() bool { return l.batches.Load() >= target }, patience, time.Millisecond)
}

func testKafkaOutage(t *testing.T, servers *stack.Stack) {
	const published = 10
	s := deploy(t, servers, nil)
	for number := range published {
		s.gateway.send(numberedBatch(number))
	}
	s.node.flush()
	onlyInKafka, span := oneSpan("late", 1_000_000)
	span.SetStartTimestamp(noon + pcommon.Timestamp(time.Hour))
	s.gateway.send(onlyInKafka)

	servers.Kafka.Kill()
	resume := sync.OnceFunc(func() { require.NoError(t, servers.Kafka.Resume(t.Context())) })
	defer resume()
	s.loseNode()
	s.node.start()
	query := instance.QueryPath(allDatasets)
	wholeInS3 := fmt.Sprintf(`{%s, "start_time": %d, "time_range": 60}`, where(isSpan), noon.AsTime().Unix())
	assert.Contains(t, requireProblem(t, s.node.call(http.MethodPost, query, overAllTime()), http.StatusServiceUnavailable).Detail, "partition")
	requireProblem(t, s.node.call(http.MethodPost, query, wholeInS3), http.StatusServiceUnavailable)
	reply := s.node.call(http.MethodPost, query+"&allow_partial=true", wholeInS3)
	partial := decode[answer](t, reply, http.StatusOK)
	assert.True(t, partial.Partial)
	assert.NotEmpty(t, partial.Missing)
	groups, err := reply.Groups()
	require.NoError(t, err)
	assert.Equal(t, []instance.Group{{"COUNT": float64(published * spansPerBatch)}}, groups)

	// The gateway tells its senders to try again, until it has found Kafka anew.
	isTaken := func() bool {
		err := s.gateway.SendTraces(t.Context(), numberedBatch(published))
		if err != nil {
			assert.ErrorContains(t, err, "status 503")
		}
		return err == nil
	}
	assert.False(t, isTaken())
	resume()
	require.Eventually(t, isTaken, patience, pause)
	s.node.awaitFresh()
	assert.Equal(t, (published+1)*spansPerBatch+1, s.node.count(isSpan))
}
