package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/spanieldb/spaniel/backend/scan"
	"github.com/spanieldb/spaniel/backend/store"
	"github.com/spanieldb/spaniel/backend/task"
)

// mergeable is a result over some rows, which takes in that over others.
type mergeable[T any] interface {
	Merge(other T, budget scan.Budget) error
}

// pass is a scan that the node and the function can share.
type pass[T mergeable[T]] struct {
	kind task.Kind
	spec []byte // as in a task
	// again says that an earlier pass has had the same segments.
	again bool
	scan  func(context.Context, scan.Job) (T, scan.Report, error)
	// read decodes what the function has found, and charges it to the job's budget.
	read func(scan.Job, []byte) (T, error)
}

// spread is scan.Aggregate, with the help of the function.
func (v *view) spread(ctx context.Context, job scan.Job) (*scan.Partial, scan.Report, error) {
	return pass[*scan.Partial]{task.Aggregate, job.Plan.Spec, job.Only != nil, scan.Aggregate, scan.ReadPartial}.run(ctx, v, job)
}

// run scans a job's inputs, with the help of the function if the segments that only the bucket has are many.
func (p pass[T]) run(ctx context.Context, v *view, job scan.Job) (T, scan.Report, error) {
	near, far := v.split(job.Inputs)
	if len(far) == 0 {
		return p.scan(ctx, job)
	}
	job.Inputs = nil
	total, report, err := p.scan(ctx, job)
	if err != nil {
		return total, report, err
	}
	g := &gathering[T]{pass: p, job: job, total: total}
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() error { return g.scanHere(ctx, near) })
	work.Go(func() error {
		left, err := g.burst(ctx, v, far)
		if err != nil {
			return err
		}
		return g.scanHere(ctx, left)
	})
	err = work.Wait()
	return total, g.report, err
}

// split gives the inputs for the node and those for the function.
func (v *view) split(inputs []scan.Input) (near, far []scan.Input) {
	caller, rows := v.engine.options.Burst, 0
	if caller == nil {
		return inputs, nil
	}
	for _, input := range inputs {
		if part := input.(*store.Part); part.Tier() == store.InS3 {
			s, _ := part.Segment()
			far, rows = append(far, input), rows+s.Rows
		} else {
			near = append(near, input)
		}
	}
	if rows < caller.MinRows {
		return inputs, nil
	}
	return near, far
}

// burst has the function scan inputs, and gives those that it has not.
func (g *gathering[T]) burst(ctx context.Context, v *view, inputs []scan.Input) (left []scan.Input, err error) {
	t := task.Task{Kind: g.kind, Spec: g.spec, Options: g.job.Plan.Options, Only: g.job.Only, Related: g.job.Related}
	for _, input := range inputs {
		s, key := input.(*store.Part).Segment()
		t.Segments = append(t.Segments, task.Segment{Key: key, Bytes: s.Bytes, Tail: s.Tail, Rows: s.Rows})
	}
	report, err := v.engine.options.Burst.Run(ctx, v.allowance, t, g.addResult)
	for _, index := range report.Left {
		left = append(left, inputs[index])
	}
	v.Calls, v.BytesRead, v.S3Requests = append(v.Calls, report.Calls...), v.BytesRead+g.bytesRead, v.S3Requests+g.requests
	if done := len(inputs) - len(left); !g.again {
		moved := min(done, v.Parts[store.InS3]) // the cache may have lost some since they were counted
		v.Parts[InLambda], v.Parts[store.InS3] = max(v.Parts[InLambda]+moved, done), v.Parts[store.InS3]-moved
	}
	if len(left) > 0 {
		v.warnOfFallback(fmt.Sprint(report.Reason))
	}
	return left, err
}

const fallback = "the node has scanned segments in place of Lambda: "

// warnOfFallback gives only the first reason.
func (v *view) warnOfFallback(reason string) {
	if !slices.ContainsFunc(v.Warnings, func(w string) bool { return strings.HasPrefix(w, fallback) }) {
		v.Warnings = append(v.Warnings, fallback+reason)
	}
}

// gathering merges the partial results of a job as they come, so that its memory does not grow with their number.
type gathering[T mergeable[T]] struct {
	pass[T]
	job scan.Job

	mu                  sync.Mutex
	total               T
	report              scan.Report
	bytesRead, requests int64 // by the function
}

func (g *gathering[T]) scanHere(ctx context.Context, inputs []scan.Input) error {
	if len(inputs) == 0 {
		return nil
	}
	job := g.job
	job.Inputs = inputs
	partial, report, err := g.scan(ctx, job)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.report.Add(report)
	return g.total.Merge(partial, job.Budget)
}

func (g *gathering[T]) addResult(result task.Result) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	partial, err := g.read(g.job, result.Partial)
	if err != nil {
		return err
	}
	g.report.RowsRead, g.bytesRead, g.requests = g.report.RowsRead+result.RowsRead, g.bytesRead+result.BytesRead, g.requests+result.Requests
	return g.total.Merge(partial, g.job.Budget)
}
