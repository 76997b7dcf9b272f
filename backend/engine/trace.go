package engine

import (
	"context"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/backend/scan"
)

// Trace is the rows that have one trace id. Its memory counts against the budget until Close.
type Trace struct {
	*Coverage
	// Rows is as scan.Collect gives them.
	Rows [][]*event.Batch

	budget *budget
}

// Close ends the use of the trace.
func (t *Trace) Close() { t.budget.release() }

// Trace finds a trace's rows in all that is retained. The id is in its stored form.
func (e *Engine) Trace(ctx context.Context, id string, allowPartial bool) (*Trace, error) {
	plan := query.TracePlan(id)
	v, err := e.open(allowPartial)
	defer v.show(ctx, plan)
	defer v.close()
	t := &Trace{Coverage: &v.Coverage, budget: v.budget}
	if err == nil {
		err = v.scan(ctx, plan, func(job scan.Job) (report scan.Report, err error) {
			t.Rows, report, err = scan.Collect(ctx, job)
			return report, err
		})
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Charge counts memory that is made from the trace's rows against its budget, until Close.
func (t *Trace) Charge(bytes int) error { return t.budget.Charge(bytes) }
