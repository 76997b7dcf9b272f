package query

import (
	"encoding/json"
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
)

const (
	compareField = "compare_time_offset_seconds"
	// LeadInSeconds is how long before the time range a span may have begun, and still count towards CONCURRENCY.
	LeadInSeconds = day
)

// DependsOnRange reports whether what a row adds to a result depends on where the time range begins or ends.
func (p *Plan) DependsOnRange() bool {
	return slices.ContainsFunc(p.Calculations, func(c Calculation) bool { return c.Op == Concurrency })
}

// LeadIn is the time before the range in which the spans that count towards CONCURRENCY may have begun.
func (p *Plan) LeadIn() column.Grid {
	return column.Grid{Start: max(p.Grid.Start-LeadInSeconds, 0), End: p.Grid.Start}
}

// Reaching gives a plan whose time range has the start of every row that counts towards this one's result.
func (p *Plan) Reaching() (*Plan, error) {
	if !p.DependsOnRange() {
		return p, nil
	}
	return p.during(column.Grid{Start: p.LeadIn().Start, End: p.Grid.End})
}

func (p *Plan) parseComparison(spec node) (*Plan, error) {
	offset := spec.field(compareField).integer(0, p.Grid.Start, 0, "seconds")
	if offset == 0 || *spec.fault != nil {
		return nil, *spec.fault
	}
	return p.during(column.Grid{Start: p.Grid.Start - offset, End: p.Grid.End - offset, Step: p.Grid.Step})
}

// during gives the plan for another time range. It has a Spec of its own, so that it is the same in any process.
func (p *Plan) during(grid column.Grid) (*Plan, error) {
	spec, err := parseJSON(p.Spec)
	if err != nil {
		return nil, err
	}
	fields := as[map[string]any](spec, "an object")
	delete(fields, compareField)
	delete(fields, "time_range")
	fields["start_time"], fields["end_time"], fields["granularity"] = grid.Start, grid.End, grid.Step
	body, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	return Parse(body, p.Options)
}
