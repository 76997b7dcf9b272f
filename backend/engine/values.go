package engine

import (
	"context"
	"fmt"

	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/backend/scan"
)

// Suggestions is the most frequent values of a column, as the groups of a query.
type Suggestions struct {
	Table
	// Cut says that the values are so many that only the newest parts were counted.
	Cut bool
}

// suggestionShare is the part of a query's memory, as its inverse, up to which suggestions count values.
const suggestionShare = 16

// Values runs a plan of query.ParseValues. It takes parts, the newest first, for as long as their values
// are likely to fit, so that a column of ids is answered quickly and not refused.
func (e *Engine) Values(ctx context.Context, plan *query.Plan, allowPartial bool) (*Explored[Suggestions], error) {
	return explore(ctx, e, plan, allowPartial, func(v *view, job scan.Job) (s Suggestions, report scan.Report, err error) {
		const growth = 16
		parts, counted := byTime(job.Inputs, plan.Grid, false), 0
		for size := len(v.snapshots) + 1; s.Partial == nil || size > 0 && counted < len(parts); {
			job.Inputs = parts[counted:min(counted+size, len(parts))]
			found, more, err := v.aggregate(ctx, job, v.spread)
			if report.Add(more); err == nil && s.Partial != nil {
				err = s.Merge(found, job.Budget)
			} else {
				s.Partial = found
			}
			if err != nil || len(report.Failed) > 0 {
				return s, report, err
			}
			counted += len(job.Inputs)
			size = min(counted*int(v.budget.limit/suggestionShare)/(s.Bytes()+1), counted*growth) - counted
		}
		if s.Cut = counted < len(parts); s.Cut {
			v.Warnings = append(v.Warnings, fmt.Sprintf("the column has so many values that only the newest %d of %d heads and segments were counted", counted, len(parts)))
		}
		s.Chosen, err = choose(ctx, plan, s.Partial)
		return s, report, err
	})
}
