package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"

	"github.com/spanieldb/spaniel/backend/disk"
	"github.com/spanieldb/spaniel/backend/head"
	"github.com/spanieldb/spaniel/backend/log"
	"github.com/spanieldb/spaniel/backend/manifest"
	"github.com/spanieldb/spaniel/backend/segment"
)

// Cut is a head that takes no more rows, with what must be published beside them.
type Cut struct {
	// It has the records from From up to To.
	From, To log.Offset
	Arrival  segment.TimeRange
	// Checkpoint is the consumer's state at To.
	Checkpoint []byte

	head *head.Head
}

// Head is the open head. Only the partition's consumer adds to it.
func (p *Partition) Head() *head.Head {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.heads[len(p.heads)-1]
}

// CutHead puts the open head into c and opens another. Queries go on seeing its rows.
func (p *Partition) CutHead(c *Cut) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.head = p.heads[len(p.heads)-1]
	p.heads = append(p.heads, head.New(p.BlockRows))
}

// Seal writes the oldest cut head as a segment and publishes it. After an error it may be called again.
func (p *Partition) Seal(ctx context.Context, c *Cut) (err error) {
	step := change{sealed: c, checkpoint: uniqueName(c.To, checkpointSuffix)}
	if c.head.Rows() > 0 { // it has none if all were duplicates
		step.add, err = p.writeSegment(ctx, c.head, manifest.Segment{From: c.From, To: c.To, Arrival: c.Arrival})
	}
	if err == nil {
		err = disk.WriteBytes(p.path(step.checkpoint), c.Checkpoint)
	}
	if err != nil {
		p.discard(step)
		return err
	}
	return p.publish(step)
}

// uniqueName gives a name that sorts by offset and is never used again.
func uniqueName(offset log.Offset, suffix string) string {
	return fmt.Sprintf("%020d-%s%s", offset, rand.Text()[:12], suffix)
}

// writeSegment stores a head's rows, and completes the description of them.
func (p *Partition) writeSegment(ctx context.Context, h *head.Head, s manifest.Segment) (*file, error) {
	s.Name, s.Rows, s.HeadBytes = uniqueName(s.From, segmentSuffix), h.Rows(), h.Bytes()
	err := disk.WriteFile(p.path(s.Name), func(w io.Writer) error {
		written, err := segment.Write(ctx, w, h.Snapshot())
		s.Bytes, s.Times = written.Bytes, written.Times
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("writing segment %s: %w", s.Name, err)
	}
	return &file{Segment: s, path: p.path(s.Name)}, nil
}
