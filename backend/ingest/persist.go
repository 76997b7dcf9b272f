package ingest

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/spanieldb/spaniel/backend/manifest"
	"github.com/spanieldb/spaniel/backend/store"
)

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

// seal tries until it succeeds or ctx ends. Without room it waits, and so in turn does the consumer.
func (c *Consumer) seal(ctx context.Context, cut *store.Cut) {
	for ctx.Err() == nil {
		_, retry := c.current()
		if c.partition.HasRoom() {
			c.Sealing <- struct{}{} // those who have the places give them up when ctx ends
			err := c.partition.Seal(ctx, cut)
			<-c.Sealing
			if err == nil {
				c.update(func(s *state) { s.sealed, s.sealFailure = s.sealed+1, nil })
				c.wakePublish.send()
				return
			} else if ctx.Err() == nil {
				c.Logger.Error("Sealing failed and will be tried again; the rows are safe in the log", zap.Error(err))
				c.update(func(s *state) { s.sealFailure, s.failures = err, s.failures+1 })
			}
			retry = nil
		}
		select {
		case <-retry:
		case <-time.After(c.Tick):
		case <-ctx.Done():
		}
	}
}

// Publish makes the partition's changes durable, lets the log go of what they cover, and notes how that went.
func (c *Consumer) Publish(ctx context.Context) error {
	c.releaseMu.Lock()
	defer c.releaseMu.Unlock()
	err := c.partition.Publish(ctx)
	if ctx.Err() != nil {
		return err
	}
	if before, _ := c.current(); err != nil && before.publishFailure == nil {
		c.Logger.Error("Publishing failed and will be tried again; the rows are safe in the log", zap.Error(err))
	}
	c.release()
	c.update(func(s *state) {
		if s.publishFailure = err; err != nil {
			s.failures++
		}
	})
	return err
}

func (c *Consumer) release() {
	published, _ := c.partition.Published()
	// After a jump, an offset of the log before means nothing to the one that is being read.
	if published.Log != c.partition.Position().Log || published.Log == c.released.Log && published.Offset == c.released.Offset {
		return
	}
	if err := c.log.Release(published.Offset); err != nil {
		c.Logger.Warn("The published log could not be freed", zap.Error(err))
	}
	c.released = published
}

// publishAll publishes each change. It ends with ctx, or a fault that lasts.
func (c *Consumer) publishAll(ctx context.Context) error {
	ticker := time.NewTicker(c.Tick)
	defer ticker.Stop()
	for {
		if err := c.Publish(ctx); errors.Is(err, manifest.ErrTaken) {
			return err
		}
		select {
		case <-c.wakePublish:
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
	}
}
