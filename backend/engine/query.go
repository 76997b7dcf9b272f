package engine

import (
	"context"

	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/backend/scan"
)

// Result is the answer to a query. Its memory counts against the budget until Close.
type Result struct {
	*Coverage
	// Totals has the groups over the whole time range, in bucket 0.
	Totals Table
	// Series has the same groups, in the same order, by time bucket. It is empty if the plan wants no series.
	Series Table

	budget *budget
}

// Table is the chosen groups of a Partial, in order.
type Table struct {
	*scan.Partial
	Chosen []scan.Group
}

// Close ends the use of the result.
func (r *Result) Close() { r.budget.release() }

// Query runs a plan. Unless allowPartial, data that cannot be read gives an *IncompleteError.
func (e *Engine) Query(ctx context.Context, plan *query.Plan, allowPartial bool) (*Result, error) {
	v, err := e.open(allowPartial)
	defer v.show(ctx, plan)
	defer v.close()
	r := &Result{Coverage: &v.Coverage, budget: v.budget}
	if err == nil {
		v.Warnings, err = v.checkNames(ctx, plan)
	}
	if err == nil {
		err = v.scan(ctx, plan, func(job scan.Job) (scan.Report, error) { return r.compute(ctx, v, job) })
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Result) compute(ctx context.Context, v *view, job scan.Job) (scan.Report, error) {
	all, report, err := v.aggregate(ctx, job)
	if err != nil || len(report.Failed) > 0 {
		return report, err
	}
	totals, err := all.Totals(job.Budget)
	if err != nil {
		return report, err
	}
	chosen, err := choose(ctx, job.Plan, totals)
	r.Totals, r.Series = Table{totals, chosen}, Table{}
	switch {
	case err != nil || job.Plan.Grid.Step == 0 || len(chosen) == 0:
	case all.HasSeries():
		r.Series = Table{all, chosen}
	default:
		var second scan.Report
		job.Only, r.Series.Chosen = totals.Select(chosen)
		r.Series.Partial, second, err = v.aggregate(ctx, job)
		report.Add(second)
	}
	return report, err
}
