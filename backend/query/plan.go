// Package query reads a query specification, checks it, and turns it into the plan that a scan runs.
package query

import (
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// Plan is a checked query with its times fixed.
type Plan struct {
	// Dataset is the slug of the dataset to read, or empty for all.
	Dataset string
	// Grid is the time range. Its Step is 0 if no series is wanted.
	Grid         column.Grid
	Filter       Filter
	Breakdowns   []string
	Calculations []Calculation
	// Weighted makes each row count as many times as its sample rate says.
	Weighted  bool
	Havings   []Having
	Orders    []Order
	Limit     int
	Derived   Derived
	Relations Relations
	// Parse makes the same plan again from Spec and Options, in any process.
	Spec    []byte
	Options Options
}

// Op is a kind of calculation.
type Op uint8

// The calculations.
const (
	Count Op = iota
	Sum
	Avg
	Min
	Max
	Percentile
	CountDistinct
	Heatmap
	Concurrency
)

// Calculation is one number, or histogram, to compute for each group.
type Calculation struct {
	Label  string // its key in the reply
	Column string // empty for a COUNT of all rows
	Op     Op
	Share  float64 // of a Percentile, from 0 to 1
}

// Having keeps the groups whose result of a calculation meets a condition.
type Having struct {
	Calculation int
	Condition   *Condition
}

// Order sorts groups by a calculation or a breakdown.
type Order struct {
	Index       int // in Plan.Breakdowns if ByBreakdown, else in Plan.Calculations
	ByBreakdown bool
	Descending  bool
}

// Filter is one condition, or a group of filters. The zero Filter keeps every row.
type Filter struct {
	Condition *Condition
	Group     []Filter
	Any       bool // one of the group is enough
}

// Use is a place where a specification names a column.
type Use struct{ Column, Field string }

// Uses lists the columns that the plan reads, each once, with the part of the specification that first names it.
func (p *Plan) Uses() (uses []Use) {
	add := func(column, field string) {
		if column != "" && !slices.ContainsFunc(uses, func(u Use) bool { return u.Column == column }) {
			uses = append(uses, Use{column, field})
		}
	}
	for _, c := range p.Calculations {
		add(c.Column, "calculations")
	}
	for pending := []Filter{p.Filter}; len(pending) > 0; pending = append(pending[1:], pending[0].Group...) {
		if c := pending[0].Condition; c != nil {
			add(c.Column, "filters")
		}
	}
	for _, name := range p.Breakdowns {
		add(name, "breakdowns")
	}
	return uses
}

// DependsOnRange reports whether what a row adds to a result depends on where the time range begins or ends.
func (p *Plan) DependsOnRange() bool {
	return slices.ContainsFunc(p.Calculations, func(c Calculation) bool { return c.Op == Concurrency })
}

// StoredUses is Uses in terms of the columns that rows have.
func (p *Plan) StoredUses() []Use { return p.Derived.resolve(p.Relations.resolve(p.Uses())) }

// TracePlan selects the rows of a trace, whenever they happened. The id is in its stored form.
func TracePlan(id string) *Plan {
	return &Plan{
		Grid:   column.Grid{End: column.EverySecond.End},
		Filter: Filter{Condition: NewCondition(event.TraceID, Equal, false, event.StringValue(id))},
	}
}
