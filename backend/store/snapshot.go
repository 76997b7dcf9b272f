package store

import (
	"fmt"
	"os"
	"sync/atomic"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/head"
	"github.com/spanieldb/spaniel/backend/segment"
)

// Tier is where a part's rows are.
type Tier string

// The tiers.
const (
	InHead Tier = "head"
	OnDisk Tier = "disk"
)

// Snapshot is a partition's rows at one moment. Its segments stay on disk until Release.
type Snapshot struct {
	// Parts is oldest first.
	Parts []Part
	// BytesRead counts what has been read of its segments' files.
	BytesRead atomic.Int64

	version *version
	cache   *segment.Cache
}

// Part is a head or a segment within a snapshot. It implements scan.Input.
type Part struct {
	snapshot *Snapshot
	head     *head.Snapshot
	file     *file
}

// Snapshot gives the partition's rows as they are now.
func (p *Partition) Snapshot() *Snapshot {
	p.mu.Lock()
	s, heads := &Snapshot{version: p.version, cache: p.Cache}, p.heads
	s.version.holders.Add(1)
	p.mu.Unlock()
	s.Parts = make([]Part, 0, len(s.version.files)+len(heads))
	for _, f := range s.version.files {
		s.Parts = append(s.Parts, Part{snapshot: s, file: f})
	}
	for _, h := range heads {
		if rows := h.Snapshot(); len(rows.Blocks()) > 0 {
			s.Parts = append(s.Parts, Part{snapshot: s, head: rows})
		}
	}
	return s
}

// Release ends the use of the snapshot. It is called once.
func (s *Snapshot) Release() { s.version.release() }

// Tier says where the part is.
func (p *Part) Tier() Tier {
	if p.file == nil {
		return InHead
	}
	return OnDisk
}

// Overlaps reports whether the part may have rows in a grid.
func (p *Part) Overlaps(grid column.Grid) bool { return p.file == nil || p.file.Overlaps(grid) }

// Open gives the part's rows, and the function to call when done with them.
func (p *Part) Open() (column.Source, func(), error) {
	if p.file == nil {
		return p.head, func() {}, nil
	}
	opened, err := os.Open(p.file.path)
	if err != nil {
		return nil, nil, fmt.Errorf("segment: %w", err)
	}
	done := func() { _ = opened.Close() }
	source, err := segment.Open(p.file.path, countedFile{opened, &p.snapshot.BytesRead}, p.file.Bytes, p.snapshot.cache)
	if err != nil {
		done()
		return nil, nil, err
	}
	return source, done, nil
}

type countedFile struct {
	file  *os.File
	bytes *atomic.Int64
}

func (f countedFile) ReadAt(b []byte, offset int64) (int, error) {
	f.bytes.Add(int64(len(b)))
	return f.file.ReadAt(b, offset)
}
