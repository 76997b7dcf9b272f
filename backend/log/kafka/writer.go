package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spanieldb/spaniel/backend/log"
)

var errClosed = errors.New("the client is closed")

// Writer appends to a topic. All of its errors may be retried. It is safe for concurrent use.
type Writer struct {
	watcher *watcher
	route   latest[route]
	stop    context.CancelCauseFunc
	running sync.WaitGroup
}

var _ log.Writer = (*Writer)(nil)

// route is where records go now, or why they cannot.
type route struct {
	producer   *producer
	partitions int
	err        error
}

// NewWriter connects in the background. It fails only for invalid options.
func NewWriter(options Options) (*Writer, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancelCause(context.Background())
	w := &Writer{watcher: newWatcher(options.withDefaults()), stop: stop}
	w.running.Go(func() { w.watcher.run(ctx) })
	w.running.Go(func() { w.followLayout(ctx) })
	return w, nil
}

// MaxRecordBytes implements log.Writer.
func (w *Writer) MaxRecordBytes() int { return w.watcher.MaxRecordBytes }

// Partitions implements log.Writer. Added partitions count once they have been known for PartitionDelay.
func (w *Writer) Partitions(ctx context.Context) (int, error) {
	r, err := w.awaitRoute(ctx)
	return r.partitions, w.watcher.fault(err)
}

// Append implements log.Writer. It returns nil once all in-sync replicas have the records.
func (w *Writer) Append(ctx context.Context, partition int, records [][]byte) error {
	for {
		r, err := w.awaitRoute(ctx)
		if err == nil {
			err = r.producer.send(ctx, partition, records)
		}
		if err == nil {
			return nil
		} else if !errors.Is(err, errRetired) {
			return w.watcher.fault(fmt.Errorf("partition %d: %w", partition, err))
		}
	}
}

// Close fails the appends that are under way.
func (w *Writer) Close() error {
	w.stop(errClosed)
	w.running.Wait()
	return nil
}

// awaitRoute waits only while a connection is being made for the first time, or again after an error.
func (w *Writer) awaitRoute(ctx context.Context) (route, error) {
	r, err := w.route.await(ctx, func(r route) bool { return r.err != nil || r.producer != nil && !r.producer.retired.Load() })
	if err != nil {
		return r, fmt.Errorf("still connecting to %v: %w", w.watcher.Brokers, err)
	}
	return r, r.err
}

// followLayout keeps the route in step with each poll until ctx ends.
func (w *Writer) followLayout(ctx context.Context) {
	defer w.reroute(route{err: errClosed})
	var usable settledCount
	tries := retries{what: "Connecting the Kafka producer", logger: w.watcher.Logger}
	for p, err := w.watcher.after(ctx, time.Time{}); err == nil; p, err = w.watcher.after(ctx, p.began) {
		if p.err != nil {
			w.reroute(route{err: p.err})
			continue
		}
		next, _ := w.route.get()
		if next.producer == nil || !next.producer.serves(p.layout) {
			if next.producer, next.err = newProducer(ctx, w.watcher.Options, p.layout); ctx.Err() == nil {
				tries.note(next.err)
			}
		}
		next.partitions = usable.observe(len(p.leaders), p.askedAt, w.watcher.PartitionDelay)
		w.reroute(next)
	}
}

// reroute lets a producer that is replaced finish its work. One that has no successor is failed with the reason.
func (w *Writer) reroute(next route) {
	var old *producer
	w.route.update(func(r *route) { old, *r = r.producer, next })
	if old != nil && old != next.producer {
		if next.err != nil {
			old.abort(next.err)
		}
		w.running.Go(old.close)
	}
}

// settledCount follows a number of partitions: at once at first and downwards, and upwards after a delay.
type settledCount struct {
	settled, seen int
	seenSince     time.Time
}

func (c *settledCount) observe(count int, now time.Time, delay time.Duration) int {
	if count != c.seen {
		c.seen, c.seenSince = count, now
	}
	if c.settled == 0 || count < c.settled || now.Sub(c.seenSince) >= delay {
		c.settled = count
	}
	return c.settled
}
