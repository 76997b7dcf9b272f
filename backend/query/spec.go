package query

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/spanieldb/spaniel/backend/event"
)

// Limits of a specification.
const (
	MaxListItems = 100
	MaxInValues  = 10_000
	// MaxGroups is the greatest limit. With a series it is DefaultLimit.
	MaxGroups    = 10_000
	DefaultLimit = 1000
)

// Options is what a request says beside the specification.
type Options struct {
	Dataset string    `json:"dataset"` // a name, or __all__
	Series  bool      `json:"series"`
	Now     time.Time `json:"now"`
	// Totals asks for the calculations over all groups together, and Other for those over the groups that are not returned.
	Totals bool `json:"totals,omitempty"`
	Other  bool `json:"other,omitempty"`
	// Stored has the expressions of the stored derived columns, by name.
	Stored map[string]string `json:"stored,omitempty"`
}

// Parse reads a specification in Honeycomb's JSON form. Its error is a *FieldError or wraps ErrUnparseable.
func Parse(body []byte, options Options) (*Plan, error) {
	spec, err := parseJSON(body)
	if err != nil {
		return nil, err
	}
	spec.only("calculations", "filters", "filter_combination", "breakdowns", "orders", "havings", "limit",
		"time_range", "start_time", "end_time", "granularity", "usage_mode", "calculated_fields")
	p := &Plan{Grid: parseGrid(spec, options), Weighted: !as[bool](spec.field("usage_mode"), "true or false")}
	p.Dataset, p.Spec, p.Options = event.Selector(options.Dataset), body, options
	for _, n := range spec.field("calculations").items(MaxListItems) {
		if c := parseCalculation(n.only("op", "column"), "op"); !slices.Contains(p.Calculations, c) {
			p.Calculations = append(p.Calculations, c)
		}
	}
	if len(p.Calculations) == 0 {
		p.Calculations = []Calculation{{Label: "COUNT"}}
	}
	p.Filter = parseFilter(spec)
	for _, n := range spec.field("breakdowns").items(MaxListItems) {
		p.addBreakdown(n)
	}
	for _, n := range spec.field("havings").items(MaxListItems) {
		p.Havings = append(p.Havings, p.parseHaving(n))
	}
	for _, n := range spec.field("orders").items(MaxListItems) {
		p.Orders = append(p.Orders, p.parseOrder(n))
	}
	if first := slices.IndexFunc(p.Calculations, func(c Calculation) bool { return c.Op != Heatmap }); len(p.Orders) == 0 && first >= 0 {
		p.Orders = []Order{{Index: first, Descending: true}}
	}
	limit := spec.field("limit")
	if p.Limit = int(limit.integer(1, MaxGroups, DefaultLimit, "groups")); p.Limit > DefaultLimit && options.Series {
		limit.fail(Invalid, "may exceed %d only with ?series=false", DefaultLimit)
	}
	p.parseRelations(spec)
	p.parseDerived(spec.field("calculated_fields"))
	if *spec.fault != nil {
		return nil, *spec.fault
	}
	return p, nil
}

var calculations = map[string]Calculation{
	"COUNT": {Op: Count}, "SUM": {Op: Sum}, "AVG": {Op: Avg}, "MIN": {Op: Min}, "MAX": {Op: Max},
	"COUNT_DISTINCT": {Op: CountDistinct}, "HEATMAP": {Op: Heatmap},
	"P001": percentile(0.001), "P01": percentile(0.01), "P05": percentile(0.05), "P10": percentile(0.1),
	"P20": percentile(0.2), "P25": percentile(0.25), "P50": percentile(0.5), "P75": percentile(0.75),
	"P80": percentile(0.8), "P90": percentile(0.9), "P95": percentile(0.95), "P99": percentile(0.99), "P999": percentile(0.999),
}

func percentile(share float64) Calculation { return Calculation{Op: Percentile, Share: share} }

func parseCalculation(n node, opField string) Calculation {
	c := oneOf(n.field(opField), calculations)
	c.Label = n.field(opField).text()
	if column := n.field("column"); c.Op != Count || column.text() != "" {
		c.Column = column.column()
		c.Label += "(" + c.Column + ")"
	}
	return c
}

func (p *Plan) addBreakdown(n node) {
	name := n.column()
	if slices.ContainsFunc(p.Calculations, func(c Calculation) bool { return c.Label == name }) {
		n.fail(Invalid, "%q is also the name of a calculation in the reply", name)
	}
	if !slices.Contains(p.Breakdowns, name) {
		p.Breakdowns = append(p.Breakdowns, name)
	}
}

type operator struct {
	test    Test
	negated bool
	list    bool
}

var comparisons = map[string]operator{
	"=": {test: Equal}, "!=": {test: Equal, negated: true},
	"<": {test: Less}, "<=": {test: LessOrEqual}, ">": {test: Greater}, ">=": {test: GreaterOrEqual},
}

var operators = func() map[string]operator {
	all := map[string]operator{
		"exists": {test: Exists}, "does-not-exist": {test: Exists, negated: true},
		"in": {test: Equal, list: true}, "not-in": {test: Equal, list: true, negated: true},
		"starts-with": {test: StartsWith}, "does-not-start-with": {test: StartsWith, negated: true},
		"ends-with": {test: EndsWith}, "does-not-end-with": {test: EndsWith, negated: true},
		"contains": {test: Contains}, "does-not-contain": {test: Contains, negated: true},
	}
	for name, op := range comparisons {
		all[name] = op
	}
	return all
}()

func parseCondition(n node) *Condition {
	n.only("column", "op", "value")
	column, op, value := n.field("column").column(), oneOf(n.field("op"), operators), n.field("value")
	operands := []node{value}
	switch {
	case op.test == Exists && value.present():
		value.fail(Invalid, "must be left out with %s", n.field("op").text())
		fallthrough
	case op.test == Exists:
		operands = nil
	case op.list:
		operands = value.required().items(MaxInValues)
	}
	var values []event.Value
	for _, operand := range operands {
		values = appendOperand(values, operand, op.test, event.IDDigits(column))
	}
	return NewCondition(column, op.test, op.negated, values...)
}

// appendOperand appends a filter's value. An id may be short or in upper case, and all digits need no quotes.
func appendOperand(values []event.Value, n node, test Test, idDigits int) []event.Value {
	v := n.scalar()
	text := v.Text()
	if number, ok := n.value.(json.Number); ok {
		text = number.String()
	}
	id, isID := event.NormalizeID(text, idDigits)
	switch {
	case isID && test == Equal:
		return append(values, event.StringValue(id), event.StringValue(text))
	case isID && test.OnText():
		v = event.StringValue(strings.ToLower(text))
	case isID:
		v = event.StringValue(id)
	case test.OnText():
		v = event.StringValue(text)
	}
	return append(values, v)
}

// findCalculation gives the index of the calculation that an order or a having names.
func (p *Plan) findCalculation(n node, opField string) int {
	c := parseCalculation(n, opField)
	index := slices.Index(p.Calculations, c)
	if c.Op == Heatmap {
		n.field(opField).fail(Invalid, "HEATMAP has no single value to compare")
	} else if index < 0 {
		n.fail(Invalid, "%s is not among the calculations", c.Label)
	}
	return index
}

func (p *Plan) parseHaving(n node) Having {
	n.only("calculate_op", "column", "op", "value")
	index, op, value := p.findCalculation(n, "calculate_op"), oneOf(n.field("op"), comparisons), n.field("value").scalar().Number()
	if value.Kind() == event.Null {
		n.field("value").fail(IncorrectType, "must be a number")
	} else if value.IsWide() {
		value = event.StringValue(value.Str) // as a sum of that size is
	}
	return Having{Calculation: index, Condition: NewCondition("", op.test, op.negated, value)}
}

var directions = map[string]bool{"": false, "ascending": false, "descending": true}

func (p *Plan) parseOrder(n node) Order {
	n.only("op", "column", "order")
	o := Order{Descending: oneOf(n.field("order"), directions), ByBreakdown: n.field("op").text() == ""}
	if !o.ByBreakdown {
		o.Index = p.findCalculation(n, "op")
	} else if o.Index = slices.Index(p.Breakdowns, n.field("column").column()); o.Index < 0 {
		n.field("column").fail(Invalid, "%q is not among the breakdowns", n.field("column").text())
	}
	return o
}
