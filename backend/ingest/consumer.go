// Package ingest moves a partition's records from the log into its head, each span once,
// and has full heads sealed.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/spanieldb/spaniel/backend/log"
	"github.com/spanieldb/spaniel/backend/record"
	"github.com/spanieldb/spaniel/backend/segment"
	"github.com/spanieldb/spaniel/backend/store"
)

// Options is the same for all partitions of a node.
type Options struct {
	Window WindowOptions
	// HeadAge is how long after its first row arrived a head is cut, however few it has.
	HeadAge time.Duration
	// Tick is how often ages are checked, and a failed seal is tried again.
	Tick   time.Duration
	Now    func() time.Time
	Logger *zap.Logger
	// OnDuplicates is told of spans that were dropped as duplicates.
	OnDuplicates func(spans int)
}

// Consumer follows one partition of the log. It is safe for concurrent use.
type Consumer struct {
	Options
	log       log.Reader
	partition *store.Partition
	wake      chan struct{}
	cuts      chan *store.Cut

	// These belong to the goroutine that consumes.
	decoder record.Decoder
	window  *window
	open    store.Cut // the open head's share of the log

	mu      sync.Mutex
	state   state
	changed chan struct{}
}

// state is how far a consumer has got.
type state struct {
	applied, sealed log.Offset
	flushTo         log.Offset // a flush waits for the records before it
	caughtUp        time.Time  // the last moment at which nothing was left to apply
	unsealed        int        // heads that are cut
	stopped         error      // why it consumes no more
	sealFailure     error      // why the last seal failed, if it did
	sealFailures    int
}

// maxUnsealed cut heads make writers wait. The consumer can cut one more, for the records already on their way.
const maxUnsealed = 2

// NewConsumer resumes from what the partition has sealed.
func NewConsumer(reader log.Reader, partition *store.Partition, options Options) (*Consumer, error) {
	offset, path := partition.Progress()
	c := &Consumer{
		Options: options, log: reader, partition: partition, window: newWindow(options.Window),
		wake: make(chan struct{}, 1), cuts: make(chan *store.Cut, maxUnsealed), changed: make(chan struct{}),
		open: store.Cut{From: offset, To: offset}, state: state{applied: offset, sealed: offset},
	}
	if path == "" {
		return c, nil
	}
	checkpoint, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		c.Logger.Warn("The duplicate window is missing: spans sealed before now are stored twice if they are sent again", zap.String("file", path))
		return c, nil
	} else if err == nil {
		err = c.window.restore(checkpoint)
	}
	if err != nil {
		return nil, fmt.Errorf("duplicate window %s: %w", path, err)
	}
	return c, nil
}

// Run consumes and seals until ctx ends. What is not sealed by then is replayed after the next start.
func (c *Consumer) Run(ctx context.Context) {
	var sealing sync.WaitGroup
	sealing.Go(func() { c.sealAll(ctx) })
	err := c.consume(ctx)
	if ctx.Err() != nil {
		err = errors.New("storage is shutting down")
	} else {
		c.Logger.Error("The partition has stopped", zap.Error(err))
	}
	c.update(func(s *state) { s.stopped = err })
	sealing.Wait()
}

func (c *Consumer) consume(ctx context.Context) error {
	ticker := time.NewTicker(c.Tick)
	defer ticker.Stop()
	for {
		began := c.Now()
		end, moved := c.log.End()
		err := c.log.Read(c.open.To, end, func(stored []byte, next log.Offset) error { return c.apply(ctx, stored, next) })
		if err != nil {
			return err
		}
		c.update(func(s *state) { s.applied, s.caughtUp = end, began })
		s, _ := c.current()
		flush, aged := s.flushTo > c.open.From && s.flushTo <= end, began.Sub(time.Unix(c.open.Arrival.First, 0)) >= c.HeadAge
		if c.open.To > c.open.From && (flush || aged) {
			if err := c.cut(ctx); err != nil {
				return err
			}
		}
		select {
		case <-moved:
		case <-ticker.C:
		case <-c.wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Consumer) apply(ctx context.Context, stored []byte, next log.Offset) error {
	batch, arrived, err := c.decoder.Decode(stored)
	if err != nil {
		return err
	}
	second := arrived.Unix()
	if dropped := c.window.filter(batch, second); dropped > 0 {
		c.OnDuplicates(dropped)
	}
	head, arrival := c.partition.Head(), segment.TimeRange{First: second, Last: second}
	head.Add(batch, second)
	if c.open.To > c.open.From {
		arrival = arrival.Cover(c.open.Arrival)
	}
	c.open.To, c.open.Arrival = next, arrival
	if head.Rows() >= c.partition.SegmentRows || head.Bytes() >= c.partition.HeadBytes {
		return c.cut(ctx)
	}
	return ctx.Err()
}

func (c *Consumer) cut(ctx context.Context) error {
	cut := c.open
	cut.Checkpoint = c.window.checkpoint()
	c.partition.CutHead(&cut)
	c.open.From = cut.To
	c.update(func(s *state) { s.unsealed++ })
	select {
	case c.cuts <- &cut:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Consumer) sealAll(ctx context.Context) {
	for {
		select {
		case cut := <-c.cuts:
			c.seal(ctx, cut)
		case <-ctx.Done():
			return
		}
	}
}

// seal tries until it succeeds or ctx ends.
func (c *Consumer) seal(ctx context.Context, cut *store.Cut) {
	for ctx.Err() == nil {
		err := c.partition.Seal(ctx, cut)
		if err == nil {
			if err := c.log.Release(cut.To); err != nil {
				c.Logger.Warn("The sealed log could not be freed", zap.Error(err))
			}
			c.update(func(s *state) { s.sealed, s.unsealed, s.sealFailure = cut.To, s.unsealed-1, nil })
			return
		} else if ctx.Err() != nil {
			return
		}
		c.Logger.Error("Sealing failed and will be tried again; the rows are safe in the log", zap.Error(err))
		c.update(func(s *state) { s.sealFailure, s.sealFailures = err, s.sealFailures+1 })
		select {
		case <-time.After(c.Tick):
		case <-ctx.Done():
		}
	}
}
