package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/internal/instance"
)

var kills = flag.Int("kills", 20, "how often each layout is killed under load")

const (
	senders       = 4
	spansPerBatch = 100
	// A round of load ends after about this many acknowledgements at most.
	maxBatchesPerRound = 60
	// After one in this many rounds, recovery is killed too.
	startKillEvery = 3
)

// aims has the writes that the rounds take turns to interrupt. With "", the kill comes at a random moment.
var aims = []string{"", "seal", "", "merge", "manifest"}

func TestAcknowledgedSpansSurviveKillsExactlyOnce(t *testing.T) {
	for _, partitions := range []int{1, 3} {
		t.Run(fmt.Sprintf("%d partitions", partitions), func(t *testing.T) {
			c := &crashRun{random: seeded(uint64(partitions)), interrupted: map[string]int{}, server: serve(t, instance.Settings{
				storageKey + "partitions":         partitions,
				storageKey + "segments::max_rows": 3000 / partitions,
				// The window spans many rounds, yet rolls over in a long run.
				storageKey + "duplicates::max_spans": 50_000,
			})}
			for round := range *kills {
				oldest := c.loadUntilKilled(aims[round%len(aims)])
				for _, write := range c.writesUnderWay() {
					c.interrupted[write]++
				}
				if round%startKillEvery == startKillEvery-1 {
					c.killWhileStarting()
				}
				c.start()
				c.requireAcknowledgedOnce(oldest)
			}
			for _, number := range c.unacknowledged {
				c.send(numberedBatch(number))
			}
			c.unacknowledged = nil
			c.atEveryStage(func(s *server) { (&crashRun{server: s, batches: c.batches}).requireAcknowledgedOnce(0) })
			t.Logf("%d kills under load and %d at start-up; %d spans; %d batches unacknowledged, of whose spans %d were stored all the same; writes cut short: %v",
				*kills, *kills/startKillEvery, c.batches*spansPerBatch, c.resent, c.storedUnacknowledged, c.interrupted)
		})
	}
}

// numberedBatch is the same whenever it is made. Each span has one event, and a trace has five spans.
func numberedBatch(number int) ptrace.Traces {
	traces, spans := newBatch(fmt.Sprint("service-", number%3))
	for i := range spansPerBatch {
		serial := number*spansPerBatch + i
		span := addSpan(spans, 1+serial)
		span.SetTraceID(traceID(1 + serial/5))
		span.Attributes().PutInt("batch", int64(number))
		span.Attributes().PutInt("serial", int64(serial))
		event := span.Events().AppendEmpty()
		event.SetName("note")
		event.SetTimestamp(noon)
		span.Attributes().CopyTo(event.Attributes())
	}
	return traces
}

// crashRun is a client that knows what was acknowledged, and sends the rest again.
type crashRun struct {
	*server
	random *rand.Rand
	killed atomic.Bool

	mu             sync.Mutex
	batches        int // how many were ever sent; all but the unacknowledged must be stored
	unacknowledged []int

	// What the kills hit, for the log.
	resent, storedUnacknowledged int
	interrupted                  map[string]int
}

func (c *crashRun) takeBatch() (number int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.unacknowledged) > 0 {
		number, c.unacknowledged = c.unacknowledged[0], c.unacknowledged[1:]
		return number
	}
	c.batches++
	return c.batches - 1
}

// isOver reports whether a request failed, which only the kill may cause.
func (c *crashRun) isOver(err error) bool {
	assert.True(c.t, err == nil || c.killed.Load(), "a request failed before the kill: %v", err)
	return err != nil
}

// sendUntilFailure gives the batch that was not acknowledged.
func (c *crashRun) sendUntilFailure(acknowledged *atomic.Int64) (number int) {
	for {
		if number = c.takeBatch(); c.isOver(c.SendTraces(c.t.Context(), numberedBatch(number))) {
			return number
		}
		acknowledged.Add(1)
	}
}

// loadUntilKilled kills the collector while every sender is busy, and gives the oldest batch that it may have been sent.
func (c *crashRun) loadUntilKilled(aim string) (oldest int) {
	oldest = slices.Min(append([]int{c.batches}, c.unacknowledged...))
	var load sync.WaitGroup
	var acknowledged atomic.Int64
	failed := make([]int, senders)
	for i := range senders {
		load.Go(func() { failed[i] = c.sendUntilFailure(&acknowledged) })
	}
	if aim == "merge" {
		load.Go(c.flushUntilFailure) // which makes small segments and merges them at once
	}
	enough := int64(maxBatchesPerRound)
	if aim == "" {
		enough = 1 + c.random.Int64N(enough)
	}
	for acknowledged.Load() < enough && !slices.Contains(c.writesUnderWay(), aim) && !c.t.Failed() && c.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	assert.NoError(c.t, c.Err(), "the collector ended before it was killed")
	c.killed.Store(true)
	c.Kill()
	load.Wait()
	c.killed.Store(false)
	c.unacknowledged, c.resent = append(c.unacknowledged, failed...), c.resent+len(failed)
	return oldest
}

func (c *crashRun) flushUntilFailure() {
	for {
		if _, err := c.Call(c.t.Context(), http.MethodPost, instance.FlushPath, ""); c.isOver(err) {
			return
		}
	}
}

// killWhileStarting aims at recovery, which begins when the extension does.
func (c *crashRun) killWhileStarting() {
	command, err := c.options.Command()
	require.NoError(c.t, err)
	output, err := command.StderrPipe()
	require.NoError(c.t, err)
	require.NoError(c.t, command.Start())
	_, found := readUntil(output, "Extension is starting")
	time.Sleep(time.Duration(c.random.Int64N(int64(20 * time.Millisecond))))
	require.NoError(c.t, command.Process.Kill())
	require.EqualError(c.t, command.Wait(), "signal: killed")
	require.True(c.t, found, "the collector never said that its storage was starting")
}

// writesUnderWay tells from the temporary files what is being written. A merged segment is named after the offset of its first source.
func (c *crashRun) writesUnderWay() (kinds []string) {
	for _, path := range c.files("*.tmp") {
		kind := filepath.Ext("." + strings.TrimSuffix(filepath.Base(path), ".tmp"))[1:]
		if kind == "segment" {
			kind = "seal"
			offset, _, _ := strings.Cut(filepath.Base(path), "-")
			if sources, _ := filepath.Glob(filepath.Join(filepath.Dir(path), offset+"-*.segment")); len(sources) > 0 {
				kind = "merge"
			}
		}
		kinds = append(kinds, kind)
	}
	return kinds
}

// requireAcknowledgedOnce counts the rows of all acknowledged batches, and looks for doubles from the oldest batch on.
func (c *crashRun) requireAcknowledgedOnce(oldest int) {
	acknowledged := filter("batch", "not-in", append([]int{-1}, c.unacknowledged...))
	want := float64((c.batches - len(c.unacknowledged)) * spansPerBatch)
	require.Equal(c.t, []instance.Group{{"name": "note", "COUNT": want}, {"name": "work", "COUNT": want}},
		c.query(where(acknowledged), `"breakdowns": ["name"], "orders": [{"column": "name"}]`))
	require.Empty(c.t, c.query(where(filter("batch", ">=", oldest)),
		`"breakdowns": ["name", "serial"], "havings": [{"calculate_op": "COUNT", "op": ">", "value": 1}], "limit": 5`), "rows are stored twice")
	c.storedUnacknowledged += c.count(isSpan) - int(want)
}
