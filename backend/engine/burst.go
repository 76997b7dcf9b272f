package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/spanieldb/spaniel/backend/scan"
	"github.com/spanieldb/spaniel/backend/store"
	"github.com/spanieldb/spaniel/backend/task"
)

// spread is scan.Aggregate, with the help of the function if the segments that only the bucket has are many.
func (v *view) spread(ctx context.Context, job scan.Job) (*scan.Partial, scan.Report, error) {
	near, far := v.split(job.Inputs)
	if len(far) == 0 {
		return scan.Aggregate(ctx, job)
	}
	total, err := scan.NewPartial(job)
	if err == nil {
		err = job.Budget.Charge(total.Bytes())
	}
	if err != nil {
		return nil, scan.Report{}, err
	}
	g := &gathering{job: job, total: total}
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() error { return g.scanHere(ctx, near) })
	work.Go(func() error {
		left, err := v.burst(ctx, g, far)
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
func (v *view) burst(ctx context.Context, g *gathering, inputs []scan.Input) (left []scan.Input, err error) {
	t := task.Task{Spec: g.job.Plan.Spec, Options: g.job.Plan.Options, Only: g.job.Only, Related: g.job.Related}
	for _, input := range inputs {
		s, key := input.(*store.Part).Segment()
		t.Segments = append(t.Segments, task.Segment{Key: key, Bytes: s.Bytes, Tail: s.Tail, Rows: s.Rows})
	}
	report, err := v.engine.options.Burst.Run(ctx, v.allowance, t, g.addResult)
	for _, index := range report.Left {
		left = append(left, inputs[index])
	}
	v.Calls, v.BytesRead, v.S3Requests = append(v.Calls, report.Calls...), v.BytesRead+g.bytesRead, v.S3Requests+g.requests
	if g.job.Only == nil { // a second pass has the same segments
		v.Parts[InLambda] = len(inputs) - len(left)
		v.Parts[store.InS3] = max(v.Parts[store.InS3]-v.Parts[InLambda], 0) // the cache may have lost some since they were counted
	}
	if warning := fmt.Sprint("the node has scanned segments in place of Lambda: ", report.Reason); len(left) > 0 && !slices.Contains(v.Warnings, warning) {
		v.Warnings = append(v.Warnings, warning)
	}
	return left, err
}

// gathering merges the partial results of a job as they come, so that its memory does not grow with their number.
type gathering struct {
	job scan.Job

	mu                  sync.Mutex
	total               *scan.Partial
	report              scan.Report
	bytesRead, requests int64 // by the function
}

func (g *gathering) scanHere(ctx context.Context, inputs []scan.Input) error {
	if len(inputs) == 0 {
		return nil
	}
	job := g.job
	job.Inputs = inputs
	partial, report, err := scan.Aggregate(ctx, job)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.report.Add(report)
	return g.total.Merge(partial, job.Budget)
}

func (g *gathering) addResult(result task.Result) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	partial, err := scan.ReadPartial(g.job, result.Partial)
	if err != nil {
		return err
	}
	g.report.RowsRead, g.bytesRead, g.requests = g.report.RowsRead+result.RowsRead, g.bytesRead+result.BytesRead, g.requests+result.Requests
	return g.total.Merge(partial, g.job.Budget)
}
