package query

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/expr"
)

const (
	maxNameBytes = 255
	// MaxFormulaBytes bounds the expressions of all formulas together, which are computed for each entry of a reply.
	MaxFormulaBytes = 4096
)

var calculations = map[string]Calculation{
	"COUNT": {Op: Count}, "SUM": {Op: Sum}, "AVG": {Op: Avg}, "MIN": {Op: Min}, "MAX": {Op: Max},
	"COUNT_DISTINCT": {Op: CountDistinct}, "HEATMAP": {Op: Heatmap}, "CONCURRENCY": {Op: Concurrency},
	"RATE_SUM": {Op: Sum, Rate: true}, "RATE_AVG": {Op: Avg, Rate: true}, "RATE_MAX": {Op: Max, Rate: true},
	// Honeycomb's names for two percentiles that have a fraction.
	"P001": {Op: Percentile, Share: 0.001}, "P999": {Op: Percentile, Share: 0.999},
}

var percentileOp = regexp.MustCompile(`^P[0-9]{1,2}(\.[0-9]{1,6})?$`)

func parseOp(n node) Calculation {
	op := n.text()
	if _, known := calculations[op]; known || !strings.HasPrefix(op, "P") {
		return oneOf(n, calculations)
	}
	share, _ := strconv.ParseFloat(op[1:]+"e-2", 64)
	if !percentileOp.MatchString(op) || share == 0 {
		n.fail(Invalid, "%q is not a percentile; those are between 0 and 100, with up to 6 decimals, as P50 and P99.95", op)
	}
	return Calculation{Op: Percentile, Share: share}
}

// parseCalculation reads an op and its column.
func parseCalculation(n node, opField string) Calculation {
	c := parseOp(n.field(opField))
	c.Label = n.field(opField).text()
	switch column := n.field("column"); {
	case column.text() == "" && (c.Op == Count || c.Op == Concurrency):
	case c.Op == Concurrency:
		column.fail(Invalid, "must be left out with CONCURRENCY")
	default:
		c.Column = column.column()
		c.Label += "(" + c.Column + ")"
	}
	return c
}

func (p *Plan) addCalculation(n node, filters *filterParser) {
	c := parseCalculation(n.only("op", "column", "name", "filters", "filter_combination"), "op")
	name := n.field("name")
	if filter := filters.group(n, 0); len(filter.Group) > 0 {
		if c.Filter = p.share(&filter); name.text() == "" {
			name.fail(Missing, "is required when a calculation has its own filters")
		}
	}
	switch {
	case name.text() != "":
		c.Label = p.newName(name)
	case slices.Contains(p.Calculations, c):
		return
	case p.output(c.Label) >= 0:
		n.fail(Invalid, "%q is also the name of an earlier calculation", c.Label)
	}
	p.Calculations = append(p.Calculations, c)
}

// share gives an earlier calculation's filter if it is the same, so that the scan runs it once.
func (p *Plan) share(filter *Filter) *Filter {
	for _, earlier := range p.Calculations {
		if reflect.DeepEqual(earlier.Filter, filter) {
			return earlier.Filter
		}
	}
	return filter
}

func (p *Plan) newName(n node) string {
	name := n.required().text()
	if name == "" || len(name) > maxNameBytes {
		n.fail(Invalid, "must have 1 to %d bytes", maxNameBytes)
	} else if p.output(name) >= 0 {
		n.fail(Invalid, "%q is already the name of a calculation or a formula", name)
	}
	return name
}

// Formula is a value that is computed from a group's calculations.
type Formula struct {
	Label      string
	expression *expr.Expr
	inputs     map[string]int // the calculations that it names
}

// Eval computes the formula from the results of the plan's calculations.
func (f *Formula) Eval(result func(calculation int) event.Value) event.Value {
	return f.expression.Eval(func(name string) event.Value { return result(f.inputs[name]) })
}

func (p *Plan) parseFormulas(list node) {
	bytes := 0
	for _, n := range list.items(MaxListItems) {
		f, source := Formula{Label: p.newName(n.only("name", "expression").field("name")), inputs: map[string]int{}}, n.field("expression")
		if bytes += len(source.required().text()); bytes > MaxFormulaBytes {
			source.fail(Invalid, "is past the limit of %d bytes for all formulas", MaxFormulaBytes)
			return
		}
		var err error
		if f.expression, err = expr.Parse(source.text()); err != nil {
			source.fail(Invalid, "%v", err)
			return
		}
		if f.expression.HasPattern() { // it would run for each group and bucket, where no deadline is checked
			source.fail(Invalid, "a formula works on numbers, and cannot have a regular expression")
		}
		for _, name := range f.expression.Columns() {
			if f.inputs[name] = p.output(name); event.IsHidden(name) {
				source.fail(Invalid, "a formula sees a group, and so has no row's time")
			} else if f.inputs[name] < 0 || p.IsFormula(f.inputs[name]) {
				source.fail(Invalid, "%q is not the name of a calculation", name)
			}
		}
		p.Formulas = append(p.Formulas, f)
	}
	if len(p.Formulas) > 0 && slices.ContainsFunc(p.Calculations, func(c Calculation) bool { return c.Op == Heatmap }) {
		list.fail(Invalid, "cannot go with a HEATMAP")
	}
}

// output gives the number of the calculation or formula with a key in the reply, or -1.
func (p *Plan) output(label string) int {
	if index := slices.IndexFunc(p.Formulas, func(f Formula) bool { return f.Label == label }); index >= 0 {
		return len(p.Calculations) + index
	}
	return slices.IndexFunc(p.Calculations, func(c Calculation) bool { return c.Label == label })
}

// findOutput gives the number of the calculation or formula that an order or a having names:
// by its op and column, or by its name in the column.
func (p *Plan) findOutput(n node, opField string) int {
	op, column := n.field(opField), n.field("column")
	index := p.output(column.text())
	switch {
	case op.text() != "":
		index = p.findByOp(n, opField, index)
	case column.text() == "":
		op.fail(Missing, "is required, unless column has the name of a calculation or a formula")
	case index < 0:
		column.fail(Invalid, "%q is not the name of a calculation or a formula", column.text())
	}
	if p.IsHeatmap(index) {
		op.fail(Invalid, "HEATMAP has no single value to compare")
	}
	return index
}

// findByOp falls back on the output that is named as the column, which some clients send with an op.
func (p *Plan) findByOp(n node, opField string, named int) int {
	wanted, found := parseOp(n.field(opField)), []int{}
	for i, c := range p.Calculations {
		if c.Op == wanted.Op && c.Share == wanted.Share && c.Rate == wanted.Rate && (c.Column == n.field("column").text() || i == named) {
			if c.Filter == nil && i != named {
				return i
			}
			found = append(found, i)
		}
	}
	switch {
	case slices.Contains(found, named) || len(found) == 0 && p.IsFormula(named):
		return named
	case len(found) == 1:
		return found[0]
	case len(found) == 0:
		n.fail(Invalid, "%s is not among the calculations", parseCalculation(n, opField).Label)
	default:
		n.fail(Invalid, "fits several calculations; put the name of one in column, and leave out %s", opField)
	}
	return -1
}
