package events

import (
	"context"
	"io"
)

// smallBody is how much of a body is read without waiting. Decoded, a body can take fifty times its size.
const smallBody = 128 << 10

// turnTaking is a body that waits for a place once it turns out to be large, which bounds the memory of all together.
type turnTaking struct {
	io.ReadCloser
	ctx    context.Context
	places chan struct{}
	read   int
	placed bool
}

func (b *turnTaking) Read(p []byte) (int, error) {
	if b.read > smallBody && !b.placed {
		select {
		case b.places <- struct{}{}:
			b.placed = true
		case <-b.ctx.Done():
			return 0, b.ctx.Err()
		}
	}
	n, err := b.ReadCloser.Read(p)
	b.read += n
	return n, err
}

// leave gives the place up, once what was decoded is no longer held.
func (b *turnTaking) leave() {
	if b.placed {
		<-b.places
	}
}
