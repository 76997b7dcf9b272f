package engine

import (
	"context"

	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/backend/scan"
	"github.com/spanieldb/spaniel/backend/store"
)

// relate gives the Job.Related of a plan, which is nil if it has no relations.
func (v *view) relate(ctx context.Context, plan *query.Plan) ([]byte, scan.Report, error) {
	if len(plan.Relations) == 0 {
		return nil, scan.Report{}, nil
	}
	job, before := v.newJob(plan), v.budget.used.Load()
	var outside []scan.Input
	for _, part := range v.parts {
		if !part.Overlaps(plan.Grid) {
			if outside = append(outside, part); part.Tier() == store.InS3 {
				job.ReadAhead = scan.ReadAheadWithin(v.budget.limit)
			}
		}
	}
	related, report, err := scan.Relate(ctx, job, outside, v.spread)
	if err == nil { // nothing else is left of the surveys
		err = v.budget.Charge(int(before-v.budget.used.Load()) + cap(related))
	}
	return related, report, err
}
