package ingest

import (
	"cmp"
	"context"
	"time"

	"github.com/spanieldb/spaniel/backend/log"
)

func (c *Consumer) update(change func(*state)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.state)
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *Consumer) current() (state, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state, c.changed
}

// await returns once reached says so or gives an error, the consumer stops, or ctx ends.
func (c *Consumer) await(ctx context.Context, reached func(state) (bool, error)) error {
	for {
		s, changed := c.current()
		if ok, err := reached(s); ok {
			return nil
		} else if err = cmp.Or(err, s.stopped); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// AwaitRoom returns nil once the consumer can take more records, and an error if it cannot until a fault is mended.
func (c *Consumer) AwaitRoom(ctx context.Context) error {
	return c.await(ctx, func(s state) (bool, error) { return s.stopped == nil && s.unsealed < maxUnsealed, s.sealFailure })
}

// AwaitApplied returns nil once queries see the records before an offset, or are held up by a seal that fails.
func (c *Consumer) AwaitApplied(ctx context.Context, offset log.Offset) error {
	return c.await(ctx, func(s state) (bool, error) {
		return s.applied >= offset || s.sealFailure != nil && s.unsealed > maxUnsealed, nil
	})
}

// Flush returns once every record that was in the log is in a segment, or a seal fails.
func (c *Consumer) Flush(ctx context.Context) error {
	before, _ := c.current()
	end, _ := c.log.End()
	c.update(func(s *state) { s.flushTo = max(s.flushTo, end) })
	select {
	case c.wake <- struct{}{}:
	default:
	}
	return c.await(ctx, func(s state) (bool, error) {
		if s.sealFailures == before.sealFailures {
			s.sealFailure = nil // it is of an earlier try
		}
		return s.sealed >= end, s.sealFailure
	})
}

// FreshUntil is the last moment at which queries saw everything in the log.
func (c *Consumer) FreshUntil() time.Time {
	now := c.Now()
	end, _ := c.log.End()
	s, _ := c.current()
	if s.applied >= end {
		return now
	}
	return s.caughtUp
}

// Err is the fault, if any, that has stopped the consumer or keeps it from sealing.
func (c *Consumer) Err() error {
	s, _ := c.current()
	return cmp.Or(s.stopped, s.sealFailure)
}
