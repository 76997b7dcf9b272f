package instance

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// AwaitFresh returns once the node says that it counts all that was acknowledged before the call.
func (c Client) AwaitFresh(ctx context.Context) error {
	for began := time.Now(); ; {
		err := c.checkFresh(ctx, began)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for the node to catch up: %w", err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (c Client) checkFresh(ctx context.Context, since time.Time) error {
	reply, err := c.Call(ctx, http.MethodPost, QueryPath("__all__"), `{"time_range": 1}`)
	if err != nil {
		return err
	}
	var answer struct {
		Stats struct {
			FreshUntil time.Time `json:"fresh_until"`
		}
	}
	if err := json.Unmarshal(reply.Body, &answer); err != nil {
		return err
	} else if answer.Stats.FreshUntil.Before(since) {
		return fmt.Errorf("it is fresh until %v", answer.Stats.FreshUntil)
	}
	return nil
}
