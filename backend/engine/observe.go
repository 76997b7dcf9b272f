package engine

import (
	"context"

	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/backend/scan"
)

// Observation is what a query or a trace lookup did, whether or not it gave an answer.
type Observation struct {
	Plan *query.Plan // nil if none ran
	Coverage
}

type observationKey struct{}

// Observe gives a context whose query fills the observation before it returns.
func Observe(ctx context.Context) (context.Context, *Observation) {
	o := &Observation{}
	return context.WithValue(ctx, observationKey{}, o), o
}

func (v *view) show(ctx context.Context, plan *query.Plan) {
	if o, ok := ctx.Value(observationKey{}).(*Observation); ok {
		*o = Observation{plan, v.Coverage}
	}
}

// Progress counts the rows that a request has scanned so far.
type Progress = scan.Progress

// WithProgress gives a context whose queries report to p.
func WithProgress(ctx context.Context, p *Progress) context.Context { return scan.WithProgress(ctx, p) }
