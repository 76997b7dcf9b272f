package task

import (
	"context"
	"fmt"

	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/backend/scan"
)

// partial is the result of a scan of any kind.
type partial interface{ AppendTo(dst []byte) []byte }

type scanner func(context.Context, scan.Job) (partial, scan.Report, error)

// parse gives the plan of a task, and the scan that its kind asks for.
func (t *Task) parse() (*query.Plan, scanner, error) {
	switch t.Kind {
	case Aggregate:
		plan, err := query.Parse(t.Spec, t.Options)
		return plan, func(ctx context.Context, job scan.Job) (partial, scan.Report, error) { return scan.Aggregate(ctx, job) }, err
	case FindExamples:
		plan, err := query.Parse(t.Spec, t.Options)
		return plan, func(ctx context.Context, job scan.Job) (partial, scan.Report, error) {
			return scan.FindExamples(ctx, job)
		}, err
	case RankRows, FetchRows:
		request, err := query.ParseRows(t.Spec, t.Options)
		if err != nil {
			return nil, nil, err
		} else if t.Kind == RankRows {
			return request.Plan, scannerOf(scan.RankRows, request), nil
		}
		return request.Plan, scannerOf(scan.FetchRows, request), nil
	case Compare:
		request, err := query.ParseBubbleUp(t.Spec, t.Options)
		if err != nil {
			return nil, nil, err
		}
		return request.Plan, scannerOf(scan.Compare, request), nil
	}
	return nil, nil, fmt.Errorf("%q is not a kind of task", t.Kind)
}

func scannerOf[R any, P partial](run func(context.Context, scan.Job, R) (P, scan.Report, error), request R) scanner {
	return func(ctx context.Context, job scan.Job) (partial, scan.Report, error) { return run(ctx, job, request) }
}
