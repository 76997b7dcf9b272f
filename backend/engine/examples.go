package engine

import (
	"context"
	"slices"

	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/backend/scan"
	"github.com/spanieldb/spaniel/backend/store"
)

// Examples gives the ids of a few traces of each chosen group of a plan's result.
// With an error it gives those that it has found, which may be nil.
func (e *Engine) Examples(ctx context.Context, plan *query.Plan, totals Table, allowPartial bool) (ids [][]string, err error) {
	v, err := e.open(allowPartial)
	defer v.budget.release()
	defer v.close()
	if err != nil {
		return nil, err
	}
	err = v.scan(ctx, plan, func(job scan.Job) (report scan.Report, err error) {
		// The search mostly ends early, so it begins with what is near and new, and opens nothing ahead.
		slices.Reverse(job.Inputs)
		slices.SortStableFunc(job.Inputs, func(a, b scan.Input) int { return distance(a) - distance(b) })
		job.ReadAhead = 0
		ids, report, err = scan.Examples(ctx, job, totals.Partial, totals.Chosen)
		return report, err
	})
	return ids, err
}

func distance(input scan.Input) int {
	return slices.Index([]store.Tier{store.InHead, store.OnDisk, store.InS3}, input.(*store.Part).Tier())
}
