// Package engine answers queries: it takes one snapshot of every partition, runs the scan's passes
// over it within a memory budget, and says what it could not read.
package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/backend/scan"
	"github.com/spanieldb/spaniel/backend/store"
)

// Partition is what the engine needs of one.
type Partition interface {
	Snapshot() *store.Snapshot
	// FreshUntil is the last moment at which a snapshot would have had everything in the log.
	FreshUntil() time.Time
}

// Options bounds the work of queries.
type Options struct {
	Workers int
	// QueryBytes is the memory of one query, and TotalBytes of all at once.
	QueryBytes, TotalBytes int64
	// MaxLag is how far behind its log a partition may be before it counts as missing.
	MaxLag time.Duration
	Now    func() time.Time
}

// Engine is safe for concurrent use.
type Engine struct {
	options    Options
	partitions []Partition
	memory     memory
}

// New makes an engine over partitions.
func New(partitions []Partition, options Options) *Engine {
	return &Engine{options: options, partitions: partitions, memory: memory{limit: options.TotalBytes}}
}

// ErrNoDataset marks a request for a dataset that has no rows.
var ErrNoDataset = errors.New("no such dataset")

// IncompleteError says that an answer would be short.
type IncompleteError struct {
	// Missing names each part that could not be read, and why.
	Missing []string
}

func (e *IncompleteError) Error() string {
	return "some data cannot be read: " + strings.Join(e.Missing, "; ")
}

// Coverage says what an answer is made of.
type Coverage struct {
	// Missing is as in IncompleteError. It is empty unless a partial answer was allowed.
	Missing    []string
	FreshUntil time.Time
	RowsRead   int64
	BytesRead  int64
	// Parts counts, by tier, the heads and segments that the time range reached.
	Parts map[store.Tier]int
}

// view is one request's snapshot of every partition.
type view struct {
	Coverage
	engine       *Engine
	allowPartial bool
	snapshots    []*store.Snapshot
	parts        []*store.Part // less those that have failed
	budget       *budget
}

// open takes the snapshots. The view must be closed, also after an error.
func (e *Engine) open(allowPartial bool) (*view, error) {
	now := e.options.Now()
	v := &view{engine: e, allowPartial: allowPartial, Coverage: Coverage{FreshUntil: now}, budget: e.memory.open(e.options.QueryBytes)}
	for i, p := range e.partitions {
		fresh := p.FreshUntil() // before the snapshot, which then has at least as much
		if fresh.Before(v.FreshUntil) {
			v.FreshUntil = fresh
		}
		if now.Sub(fresh) > e.options.MaxLag {
			v.Missing = append(v.Missing, fmt.Sprintf("partition %d has not been up to date since %s", i, fresh.UTC().Format(time.RFC3339)))
		}
		s := p.Snapshot()
		v.snapshots = append(v.snapshots, s)
		for i := range s.Parts {
			v.parts = append(v.parts, &s.Parts[i])
		}
	}
	return v, v.checkComplete()
}

func (v *view) checkComplete() error {
	if len(v.Missing) > 0 && !v.allowPartial {
		return &IncompleteError{v.Missing}
	}
	return nil
}

// close lets the snapshots go. The budget stays charged until it is released.
func (v *view) close() {
	for _, s := range v.snapshots {
		v.BytesRead += s.BytesRead.Load()
		s.Release()
	}
	v.snapshots, v.parts = nil, nil
}

// scan runs passes over the parts in the plan's time range. If some cannot be read, and that is allowed,
// it runs them all again without those, so that no part is counted in half.
func (v *view) scan(ctx context.Context, plan *query.Plan, passes func(scan.Job) (scan.Report, error)) error {
	for {
		job := scan.Job{Plan: plan, Workers: v.engine.options.Workers, Budget: v.budget}
		v.Parts = map[store.Tier]int{store.InHead: 0, store.OnDisk: 0}
		for _, part := range v.parts {
			if part.Overlaps(plan.Grid) {
				job.Inputs = append(job.Inputs, part)
				v.Parts[part.Tier()]++
			}
		}
		report, err := passes(job)
		if v.RowsRead = report.RowsRead; err != nil || len(report.Failed) == 0 {
			return err
		}
		for _, index := range slices.Sorted(maps.Keys(report.Failed)) {
			v.Missing = append(v.Missing, report.Failed[index].Error())
			v.parts = slices.DeleteFunc(v.parts, func(part *store.Part) bool { return part == job.Inputs[index] })
		}
		if err := errors.Join(ctx.Err(), v.checkComplete()); err != nil {
			return err
		}
		v.budget.release()
	}
}
