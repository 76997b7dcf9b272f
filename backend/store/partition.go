// Package store keeps a partition's rows, as heads in memory and segments in a folder. It seals,
// merges and expires them, and gives queries snapshots in which each row stands exactly once.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spanieldb/spaniel/backend/disk"
	"github.com/spanieldb/spaniel/backend/head"
	"github.com/spanieldb/spaniel/backend/log"
	"github.com/spanieldb/spaniel/backend/manifest"
	"github.com/spanieldb/spaniel/backend/segment"
)

const (
	manifestName     = "manifest"
	segmentSuffix    = ".segment"
	checkpointSuffix = ".window"
)

// Options is the same for all partitions of a node.
type Options struct {
	BlockRows int
	// A head is full, and segments are not merged, beyond either of these.
	SegmentRows, HeadBytes int
	Retention              time.Duration
	// MaxBytes, unless 0, is the size of a partition's segments beyond which the oldest are dropped.
	MaxBytes int64
	Cache    *segment.Cache
}

// Partition is the stored rows of one partition of the log. It is safe for concurrent use.
type Partition struct {
	Options
	folder string

	// maintainMu is held while segments are merged or expired, and publishMu while the manifest is replaced.
	maintainMu, publishMu sync.Mutex
	manifest              manifest.Manifest
	broken                error

	mu      sync.Mutex
	version *version
	heads   []*head.Head // those being sealed, then the open one
}

// file is a segment. It is deleted when no version lists it any more.
type file struct {
	manifest.Segment
	path     string
	versions atomic.Int64
	damaged  bool // a merge could not read it; guarded by maintainMu
}

// version is the segments of one manifest. It is held by the partition until the next, and by snapshots.
type version struct {
	files   []*file
	holders atomic.Int64
}

func newVersion(files []*file) *version {
	v := &version{files: files}
	v.holders.Store(1)
	for _, f := range files {
		f.versions.Add(1)
	}
	return v
}

func (v *version) release() {
	if v.holders.Add(-1) > 0 {
		return
	}
	for _, f := range v.files {
		if f.versions.Add(-1) == 0 {
			_ = os.Remove(f.path) // or else the next Open does
		}
	}
}

// Open opens or creates a partition's folder, and deletes the files that a crash left unpublished.
func Open(folder string, options Options) (*Partition, error) {
	p := &Partition{Options: options, folder: folder, heads: []*head.Head{head.New(options.BlockRows)}}
	if err := disk.MakeFolder(folder); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	if err := p.loadManifest(entries); err != nil {
		return nil, fmt.Errorf("manifest %s: %w", p.path(manifestName), err)
	}
	var files []*file
	listed := map[string]bool{p.manifest.Checkpoint: true}
	for _, s := range p.manifest.Segments {
		files, listed[s.Name] = append(files, &file{Segment: s, path: p.path(s.Name)}), true
	}
	p.version = newVersion(files)
	for _, entry := range entries {
		if ext := filepath.Ext(entry.Name()); !listed[entry.Name()] && (ext == segmentSuffix || ext == checkpointSuffix || ext == disk.TempSuffix) {
			if err := os.Remove(p.path(entry.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	return p, nil
}

func (p *Partition) path(name string) string { return filepath.Join(p.folder, name) }

func (p *Partition) loadManifest(entries []fs.DirEntry) error {
	stored, err := os.ReadFile(p.path(manifestName))
	hasSegments := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return filepath.Ext(e.Name()) == segmentSuffix })
	switch {
	case errors.Is(err, fs.ErrNotExist) && hasSegments:
		return errors.New("it is missing, but the folder has segments; restore it, or move the folder away")
	case errors.Is(err, fs.ErrNotExist):
		return p.writeManifest(p.manifest)
	case err == nil:
		p.manifest, err = manifest.Decode(stored)
	}
	return err
}

func (p *Partition) writeManifest(m manifest.Manifest) error {
	stored, err := m.Encode()
	if err != nil {
		return err
	}
	return disk.WriteBytes(p.path(manifestName), stored)
}

// Progress gives the offset up to which the log is in segments, and the path of the checkpoint
// that was sealed with it, which is empty before the first.
func (p *Partition) Progress() (offset log.Offset, checkpoint string) {
	p.publishMu.Lock()
	defer p.publishMu.Unlock()
	if p.manifest.Checkpoint != "" {
		checkpoint = p.path(p.manifest.Checkpoint)
	}
	return p.manifest.Offset, checkpoint
}

// change is one step from a manifest to the next.
type change struct {
	drop []*file
	add  *file // or nil
	// sealed is set if the step moves a head's rows, which are in add, out of memory.
	sealed     *Cut
	checkpoint string
}

// publish makes a change durable and then visible. If it fails, it deletes the change's new files.
func (p *Partition) publish(c change) error {
	p.publishMu.Lock()
	defer p.publishMu.Unlock()
	old := p.version // only publish replaces it
	files := slices.DeleteFunc(slices.Clone(old.files), func(f *file) bool { return slices.Contains(c.drop, f) })
	if c.add != nil {
		at, _ := slices.BinarySearchFunc(files, c.add.From, func(f *file, from log.Offset) int { return int(f.From - from) })
		files = slices.Insert(files, at, c.add)
	}
	next := manifest.Manifest{Offset: p.manifest.Offset, Checkpoint: p.manifest.Checkpoint}
	if c.sealed != nil {
		next.Offset, next.Checkpoint = c.sealed.To, c.checkpoint
	}
	for _, f := range files {
		next.Segments = append(next.Segments, f.Segment)
	}
	err := p.broken
	if err == nil {
		if err = p.writeManifest(next); errors.Is(err, disk.ErrUnsynced) {
			p.broken = err // either manifest may be the one on disk, so the files of both must stay
			return err
		}
	}
	if err != nil {
		p.discard(c)
		return err
	}
	if p.manifest.Checkpoint != "" && p.manifest.Checkpoint != next.Checkpoint {
		_ = os.Remove(p.path(p.manifest.Checkpoint)) // or else the next Open does
	}
	p.manifest = next

	p.mu.Lock()
	p.version = newVersion(files)
	if c.sealed != nil {
		p.heads = slices.Clone(p.heads[1:])
	}
	p.mu.Unlock()
	old.release()
	return nil
}

// discard deletes the new files of a change that was not published. The next Open deletes any that it cannot.
func (p *Partition) discard(c change) {
	if c.add != nil {
		_ = os.Remove(c.add.path)
	}
	if c.checkpoint != "" {
		_ = os.Remove(p.path(c.checkpoint))
	}
}
