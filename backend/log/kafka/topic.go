package kafka

import (
	"context"
	"sync"
	"time"

	"github.com/spanieldb/spaniel/backend/log"
)

// Topic is a node's side of the log. It is safe for concurrent use.
type Topic struct {
	watcher   *watcher
	committer *committer
	life      context.Context
	stop      context.CancelFunc
	running   sync.WaitGroup
}

// OpenTopic connects in the background. It fails only for invalid options.
func OpenTopic(options Options) (*Topic, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	t := &Topic{watcher: newWatcher(options.withDefaults())}
	t.committer = &committer{watcher: t.watcher}
	t.life, t.stop = context.WithCancel(context.Background())
	t.running.Go(func() { t.watcher.run(t.life) })
	t.running.Go(func() { t.committer.run(t.life) })
	return t, nil
}

// Partitions gives the number that the topic had at knownAt, which is zero before the first contact, and the fault
// that keeps it from being known better, if any. It does not wait for the network.
func (t *Topic) Partitions() (count int, knownAt time.Time, err error) {
	p, _ := t.watcher.polls.get()
	return len(p.leaders), p.askedAt, t.watcher.fault(p.err)
}

// Follow fetches a partition from a position, until the reader or the topic is closed. Each record can be read once.
// A partition that the topic does not have is empty.
func (t *Topic) Follow(partition int, from log.Position) log.Reader {
	ctx, stop := context.WithCancel(t.life)
	r := &reader{queue: newQueue(from.Offset), committer: t.committer, partition: int32(partition), stop: stop, stopped: make(chan struct{})}
	f := &fetcher{watcher: t.watcher, queue: r.queue, partition: r.partition, position: from}
	t.running.Go(func() {
		defer close(r.stopped)
		f.run(ctx)
	})
	return r
}

// Close stops the readers too. It first gives released offsets a moment to be committed.
func (t *Topic) Close() error {
	t.committer.flush(t.life)
	t.stop()
	t.running.Wait()
	return nil
}

// reader is the log.Reader of one partition.
type reader struct {
	*queue
	committer *committer
	partition int32
	stop      context.CancelFunc
	stopped   chan struct{}
}

// Release implements log.Reader. An offset beyond the end is from before a break, and means nothing to the group.
func (r *reader) Release(before log.Offset) error {
	if end, _ := r.End(); before <= end {
		r.committer.add(r.partition, before)
	}
	return nil
}

// Close implements log.Reader.
func (r *reader) Close() error {
	r.stop()
	<-r.stopped
	return nil
}
