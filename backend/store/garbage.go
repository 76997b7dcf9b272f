package store

import (
	"context"
	"time"
)

// maxDeletions bounds how long one round of deleting holds up publishing.
const maxDeletions = 64

// condemn starts the delay of every stored object but those that the manifest, which has just been written, needs.
func (p *Partition) condemn(needed []string) {
	isNeeded, due := make(map[string]bool, len(needed)), time.Now()
	for _, key := range needed {
		isNeeded[key] = true
	}
	if p.Bucket != nil {
		due = due.Add(p.Bucket.DeletionDelay)
	}
	for key := range p.publisher.stored {
		if !isNeeded[key] {
			p.publisher.condemned = append(p.publisher.condemned, condemned{key, due})
			delete(p.publisher.stored, key)
		}
	}
}

// condemned is an object that no manifest lists any more.
type condemned struct {
	key string
	due time.Time
}

// DeleteGarbage deletes some of the objects whose delay is over.
func (p *Partition) DeleteGarbage(ctx context.Context) error {
	p.publisher.Lock()
	defer p.publisher.Unlock()
	return p.deleteDue(ctx)
}

func (p *Partition) deleteDue(ctx context.Context) error {
	queue := &p.publisher.condemned
	for n := 0; n < maxDeletions && len(*queue) > 0 && !(*queue)[0].due.After(time.Now()); n++ {
		if err := p.home.Delete(ctx, (*queue)[0].key); err != nil {
			return err
		}
		*queue = (*queue)[1:]
	}
	return nil
}

// SweepOrphans condemns the objects in the bucket that no manifest lists, which crashes and restarts leave.
// The manifest is written between listing and condemning them, so no paused process can publish one afterwards.
func (p *Partition) SweepOrphans(ctx context.Context) error {
	objects, err := p.home.List(ctx)
	if err != nil {
		return err
	}
	p.publisher.Lock()
	defer p.publisher.Unlock()
	waiting := map[string]bool{}
	for _, c := range p.publisher.condemned {
		waiting[c.key] = true
	}
	for _, o := range objects {
		if isOurs(o.Key) && !waiting[o.Key] {
			p.publisher.stored[o.Key] = true
		}
	}
	return p.publish(ctx, true)
}
