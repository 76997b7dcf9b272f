package kafka

import (
	"context"
	"sync"
)

// latest is a value whose changes can be waited for. It is safe for concurrent use.
type latest[T any] struct {
	mu      sync.Mutex
	value   T
	changed chan struct{}
}

// get gives the value, and a channel that closes when it changes.
func (l *latest[T]) get() (T, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	return l.value, l.changed
}

func (l *latest[T]) update(change func(*T)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.value)
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// await gives the value once it is ready. If ctx ends first, it gives the last one and ctx's error.
func (l *latest[T]) await(ctx context.Context, ready func(T) bool) (T, error) {
	for {
		value, changed := l.get()
		if ready(value) {
			return value, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return value, ctx.Err()
		}
	}
}
