package kafka

import (
	"context"
	"time"

	"go.uber.org/zap"
)

// retries counts the failures in a row of something that is tried for ever, and logs when they begin and end.
type retries struct {
	what     string
	logger   *zap.Logger
	failures int
}

// note records how a try went.
func (r *retries) note(err error) {
	switch {
	case err != nil && r.failures == 0:
		r.logger.Warn(r.what+" failed and will be tried again", zap.Error(err))
	case err == nil && r.failures > 0:
		r.logger.Info(r.what + " works again")
	}
	if r.failures++; err == nil {
		r.failures = 0
	}
}

// backoff doubles with each failure, from 20 ms to 1.28 s.
func backoff(failures int) time.Duration {
	if failures == 0 {
		return 0
	}
	return 10 * time.Millisecond << min(failures, 7)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// wake signals a channel with room for one, unless it is signalled already.
func wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
