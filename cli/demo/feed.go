package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/spanieldb/spaniel/internal/instance"
	"github.com/spanieldb/spaniel/internal/shop"
)

// feed sends the shop's traffic to a collector.
type feed struct {
	client      instance.Client
	shop        *shop.Shop
	sentUntil   time.Time
	spans, logs int
}

func newFeed(client instance.Client, rate float64, opening, rollout time.Time) *feed {
	// A fixed seed would repeat trace ids in a data folder that is used again.
	source := shop.New(rand.Uint64(), opening, rollout)
	source.Rate = rate
	return &feed{client: client, shop: source, sentUntil: opening}
}

func (f *feed) String() string { return fmt.Sprintf("%d spans and %d logs", f.spans, f.logs) }

// catchUp sends the traffic up to now.
func (f *feed) catchUp(ctx context.Context) error {
	const requestsPerMiB = 600
	stretch := time.Duration(requestsPerMiB / f.shop.Rate * float64(time.Second))
	for now := time.Now(); f.sentUntil.Before(now); {
		f.sentUntil = f.sentUntil.Add(min(stretch, now.Sub(f.sentUntil)))
		traces, logs := f.shop.Until(f.sentUntil)
		if err := errors.Join(f.client.SendTraces(ctx, traces), f.client.SendLogs(ctx, logs)); err != nil {
			return fmt.Errorf("sending traffic: %w", err)
		}
		f.spans, f.logs = f.spans+traces.SpanCount(), f.logs+logs.LogRecordCount()
	}
	return nil
}

// follow sends traffic as it happens, until end fires or ctx ends.
func (f *feed) follow(ctx context.Context, end <-chan time.Time) error {
	for tick := time.Tick(time.Second / 2); ; {
		select {
		case <-tick:
			if err := f.catchUp(ctx); err != nil {
				return err
			}
		case <-end:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
