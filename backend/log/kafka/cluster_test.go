package kafka

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/spanieldb/spaniel/backend/log"
)

const (
	topicName = "events"
	// patience only ends tests that would hang.
	patience = 20 * time.Second
	tick     = 2 * time.Millisecond
)

var oneBroker = kfake.NumBrokers(1)

func TestMain(m *testing.M) {
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	goleak.VerifyTestMain(m)
}

// cluster is a fake Kafka, with options that reach it. What is made from it is closed when the test ends.
type cluster struct {
	*kfake.Cluster
	t       *testing.T
	options Options
}

// newCluster has the topic unless partitions is 0.
func newCluster(t *testing.T, partitions int32, opts ...kfake.Opt) *cluster {
	if partitions > 0 {
		opts = append(opts, kfake.SeedTopics(partitions, topicName))
	}
	fake, err := kfake.NewCluster(opts...)
	require.NoError(t, err)
	t.Cleanup(fake.Close)
	return &cluster{Cluster: fake, t: t, options: optionsFor(fake.ListenAddrs()...)}
}

func optionsFor(brokers ...string) Options {
	return Options{Brokers: brokers, Topic: topicName, Group: "nodes", MetadataInterval: 20 * time.Millisecond, FetchWait: 20 * time.Millisecond}
}

func newWriter(t *testing.T, options Options) *Writer {
	w, err := NewWriter(options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, w.Close()) })
	return w
}

func openTopic(t *testing.T, options Options) *Topic {
	topic, err := OpenTopic(options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, topic.Close()) })
	return topic
}

func (c *cluster) writer() *Writer { return newWriter(c.t, c.options) }

// write appends each value to partition 0 in a batch of its own.
func (c *cluster) write(values ...string) {
	w := c.writer()
	for _, value := range values {
		require.NoError(c.t, appendTo(c.t, w, 0, value))
	}
	require.NoError(c.t, w.Close())
}

func appendTo(t *testing.T, w *Writer, partition int, values ...string) error {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var records [][]byte
	for _, value := range values {
		records = append(records, []byte(value))
	}
	return w.Append(ctx, partition, records)
}

// at is a position in the topic as it is now.
func (c *cluster) at(offset log.Offset) log.Position {
	return log.Position{Log: sarama.Uuid(c.TopicInfo(topicName).TopicID).String(), Offset: offset}
}

// recreate replaces the topic with one of one partition.
func (c *cluster) recreate() {
	require.NoError(c.t, c.DeleteTopic(topicName))
	require.NoError(c.t, c.CreateTopic(topicName, 1, nil))
}

// fail answers count requests of a kind with an error, or all of them if count is -1.
func (c *cluster) fail(key kmsg.Key, err *kerr.Error, count int) *kfake.FaultHandle {
	return c.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: err, Count: count})
}

// observe counts the requests of a kind.
func (c *cluster) observe(key kmsg.Key) *kfake.FaultHandle {
	return c.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Observe: true, Count: -1})
}

// hold keeps the next request of a kind waiting until release is called. Arrived closes when it is there.
func (c *cluster) hold(key kmsg.Key) (arrived <-chan struct{}, release func()) {
	there, taken := make(chan struct{}), atomic.Bool{}
	held, release := context.WithCancel(c.t.Context())
	c.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if !taken.Swap(true) {
			close(there)
			c.SleepControl(func() { <-held.Done() })
		}
		return nil, nil, false
	})
	return there, release
}

func (c *cluster) follow(partition int, from log.Position) *follower {
	return follow(c.t, openTopic(c.t, c.options), partition, from)
}

// follower reads a partition as a node does.
type follower struct {
	log.Reader
	t      *testing.T
	offset log.Offset
	values []string
	breaks []*log.Break
}

func follow(t *testing.T, topic *Topic, partition int, from log.Position) *follower {
	return &follower{Reader: topic.Follow(partition, from), t: t, offset: from.Offset}
}

// readUntil reads until done. It waits only on End's channel, so news that is not announced fails the test.
func (f *follower) readUntil(done func() bool) {
	f.t.Helper()
	deadline := time.After(patience)
	for {
		news := f.read()
		if done() {
			return
		}
		select {
		case <-news:
		case <-deadline:
			require.FailNow(f.t, "nothing more came", "offset %d, %d values, %d breaks, error %v", f.offset, len(f.values), len(f.breaks), f.Err())
		}
	}
}

func (f *follower) read() <-chan struct{} {
	end, news := f.End()
	err := f.Read(f.offset, end, func(record []byte, _ log.Offset) error {
		f.values = append(f.values, string(record))
		return nil
	})
	if broken, ok := errors.AsType[*log.Break](err); ok {
		f.offset, f.breaks = broken.To.Offset, append(f.breaks, broken)
	} else {
		require.NoError(f.t, err)
		f.offset = end
	}
	return news
}

// catchUp reads everything that was in the partition when it was called, and gives all values so far.
func (f *follower) catchUp() []string {
	f.t.Helper()
	for began := time.Now(); f.completeAt().Before(began); time.Sleep(tick) {
		require.Less(f.t, time.Since(began), patience, "it is stuck at offset %d, with error %v", f.offset, f.Err())
		f.read()
	}
	return f.values
}

func (f *follower) completeAt() time.Time { return f.CompleteAt(f.offset, time.Now()) }

// eventuallyFails waits for an error that has some words.
func eventuallyFails(t *testing.T, words string, try func() error) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.ErrorContains(t, try(), words) }, patience, tick)
}

func eventuallyWorks(t *testing.T, try func() error) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.NoError(t, try()) }, patience, tick)
}

func topicErr(topic *Topic) func() error {
	return func() error {
		_, _, err := topic.Partitions()
		return err
	}
}
