package engine

import (
	"context"

	"github.com/spanieldb/spaniel/backend/scan"
)

// aggregate gives the Partial of a job, wherever its inputs are.
func (v *view) aggregate(ctx context.Context, job scan.Job) (*scan.Partial, scan.Report, error) {
	return v.spread(ctx, job)
}
