package querytest

import (
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"
)

// request is a query specification with what its URL says.
type request struct {
	dataset               string
	series, totals, other bool
	formulas              []calculation
	terms                 []string // the functions and operators of its calculated fields, as features
	// widenings, in order, give rows the fields that the specification derives or takes from other rows.
	// Each gets all stored rows, and must not change them in place.
	widenings []func([]row) []row

	Calculations     []calculation       `json:"calculations,omitempty"`
	Filters          []filter            `json:"filters,omitempty"`
	Combination      string              `json:"filter_combination,omitempty"`
	Breakdowns       []string            `json:"breakdowns,omitempty"`
	Orders           []order             `json:"orders,omitempty"`
	Havings          []having            `json:"havings,omitempty"`
	Limit            int                 `json:"limit,omitempty"`
	StartTime        *int64              `json:"start_time,omitempty"`
	EndTime          int64               `json:"end_time,omitempty"`
	TimeRange        int64               `json:"time_range,omitempty"`
	Granularity      int64               `json:"granularity,omitempty"`
	UsageMode        bool                `json:"usage_mode,omitempty"`
	CalculatedFields []map[string]string `json:"calculated_fields,omitempty"`
	Formulas         []map[string]string `json:"formulas,omitempty"`
	CompareOffset    int64               `json:"compare_time_offset_seconds,omitempty"`
}

// calculation is also a formula, if it has operands; or a breakdown to order by, if it has only a Column.
type calculation struct {
	Op          string   `json:"op,omitempty"`
	Column      string   `json:"column,omitempty"`
	Name        string   `json:"name,omitempty"`
	Filters     []filter `json:"filters,omitempty"`
	Combination string   `json:"filter_combination,omitempty"`

	symbol   string
	operands []calculation
}

// reference is how an order or a having names a calculation.
func (c calculation) reference() (op, column string) {
	if c.Name != "" {
		return "", c.Name
	}
	return c.Op, c.Column
}

// filter is a condition, or a group of Filters.
type filter struct {
	Column      string   `json:"column,omitempty"`
	Op          string   `json:"op,omitempty"`
	Value       any      `json:"value,omitempty"`
	Filters     []filter `json:"filters,omitempty"`
	Combination string   `json:"filter_combination,omitempty"`
}

type order struct {
	of     calculation
	Op     string `json:"op,omitempty"`
	Column string `json:"column,omitempty"`
	Order  string `json:"order,omitempty"`
}

func orderBy(c calculation, direction string) order {
	op, column := c.reference()
	return order{c, op, column, direction}
}

type having struct {
	of          calculation
	CalculateOp string `json:"calculate_op,omitempty"`
	Column      string `json:"column,omitempty"`
	Op          string `json:"op"`
	Value       any    `json:"value"`
}

const allDatasets = "__all__"

func (q *request) target() string {
	return fmt.Sprintf("/1/query/%s?series=%t&totals=%t&other=%t", url.PathEscape(q.dataset), q.series, q.totals, q.other)
}

var (
	comparisons = []string{"=", "!=", "<", "<=", ">", ">="}
	// favourites are asked for as often as all other columns together.
	favourites = []string{"duration_ms", "status", "mixed", "user", "size", "large", "ratio", "name", "request", "serial", "trace.trace_id"}
)

// asker makes queries about some rows.
type asker struct {
	*traffic
	rows    []row
	columns []string
}

func (a asker) column() string {
	if a.oneIn(60) {
		return "never sent"
	}
	return pick(a.dice, pick(a.dice, favourites, a.columns)...)
}

func (a asker) request() *request {
	q := &request{dataset: allDatasets, series: a.oneIn(2), totals: a.oneIn(4), other: a.oneIn(4), UsageMode: a.oneIn(4)}
	if a.oneIn(3) {
		q.dataset = pickSkewed(a.dice, pick(a.dice, a.rows...).dataset, pick(a.dice, a.rows...).dataset, "CART")
	}
	a.chooseTimes(q)
	for range a.IntN(5) {
		q.Calculations = append(q.Calculations, a.calculation(q.Calculations))
	}
	for range pick(a.dice, 0, 0, 1, 1, 1, 2, 2, 4) {
		q.Filters = append(q.Filters, a.nested(q.Filters, 0))
	}
	q.Combination = pick(a.dice, "", "AND", "OR", "OR")
	for range pick(a.dice, 0, 0, 1, 1, 1, 2, 2, 3) {
		q.Breakdowns = append(q.Breakdowns, a.column())
	}
	switch a.IntN(20) {
	case 0, 1:
		a.crowd(q)
	case 2: // the most distinct values in one group
		q.Filters, q.Breakdowns = nil, nil
		q.Calculations = append(q.Calculations, calculation{Op: "COUNT_DISTINCT", Column: pick(a.dice, "serial", "request", "trace.span_id")})
	}
	a.addOverTime(q)
	a.name(q)
	a.derive(q)
	a.relate(q)
	a.addFormulas(q)
	a.chooseRanking(q)
	if q.Limit = pick(a.dice, 0, 1, 3, 10, 100, 1000); !q.series && a.oneIn(6) {
		q.Limit = 10_000
	}
	return q
}

func (a asker) chooseTimes(q *request) {
	start, length := int64(Epoch), a.seconds
	switch a.IntN(8) {
	case 0: // all time
		start, length = 0, 20e9
	case 1: // around any row, whatever its clock
		length = pick[int64](a.dice, 1, 2, 60, 100_000)
		start = max(pick(a.dice, a.rows...).second-pick(a.dice, 0, length-1, length), 0)
	case 2, 3: // a part of the ordinary rows
		start, length = start+a.Int64N(length)-1, 1+a.Int64N(length)
	case 4:
		if a.oneIn(3) { // back from now
			q.TimeRange = pick[int64](a.dice, 0, 1e9)
			return
		}
	}
	q.StartTime, q.EndTime, q.TimeRange = &start, start+length, length
	switch a.IntN(3) {
	case 0:
		q.StartTime = nil
	case 1:
		q.EndTime = 0
	default:
		q.TimeRange = 0
	}
	finest := (length + 999) / 1000
	q.Granularity = pick(a.dice, 0, finest, finest+a.Int64N(length/10+1), length)
}

// crowd asks for a fine series of many groups, which is too much to keep before the top groups are known.
func (a asker) crowd(q *request) {
	q.series, q.Filters = true, q.Filters[:min(len(q.Filters), 1)]
	q.StartTime, q.EndTime, q.TimeRange, q.Granularity = new(int64(Epoch)), 0, a.seconds, (a.seconds+999)/1000
	q.Breakdowns = append(q.Breakdowns, pick(a.dice, "user", "size", "serial", "trace.trace_id"))
}

func (a asker) calculation(earlier []calculation) calculation {
	percentile := pick(a.dice, slices.Sorted(maps.Keys(percentiles))...)
	c := calculation{Op: pick(a.dice, "COUNT", "COUNT", "SUM", "AVG", "MIN", "MAX", "COUNT_DISTINCT", "HEATMAP", percentile, percentile), Column: a.column()}
	if len(earlier) > 0 && earlier[0].Column != "" && a.oneIn(2) {
		c.Column = earlier[0].Column
	}
	if c.Op == "COUNT" && a.oneIn(2) {
		c.Column = ""
	}
	return c
}

func (a asker) filter(earlier []filter) filter {
	f := filter{Column: a.column()}
	if len(earlier) > 0 && earlier[0].Column != "" && a.oneIn(4) {
		f.Column = earlier[0].Column
	}
	switch a.IntN(10) {
	case 8:
		f.Op, f.Value = pick(a.dice, "matches", "does-not-match"), a.pattern(f.Column)
	case 9:
		f.Column = pick(a.dice, f.Column, "nested", "nested")
		f.Op, f.Value = pick(a.dice, "has", "does-not-have"), pick[any](a.dice, int64(1), "1", "a", "", true, "true", false, 2.5, "2.50", int64(2))
	case 0:
		f.Op = pick(a.dice, "exists", "does-not-exist")
	case 1:
		values := make([]any, pick(a.dice, 0, 1, 2, 5, 30))
		for i := range values {
			values[i] = a.operand(f.Column)
		}
		f.Op, f.Value = pick(a.dice, "in", "not-in"), values
	case 2, 3:
		text := []rune(textOf(a.operand(f.Column)))
		f.Op = pick(a.dice, "starts-with", "ends-with", "contains", "does-not-start-with", "does-not-end-with", "does-not-contain")
		n := min(len(text), pick(a.dice, 0, 1, 1, 2, 6, 100))
		f.Value = string(pick(a.dice, text[:n], text[len(text)-n:], text[len(text)/2:]))
	default:
		f.Op, f.Value = pick(a.dice, pick(a.dice, comparisons, comparisons, []string{"="})...), a.operand(f.Column)
	}
	return f
}

// operand is a value that some row has, one that is close to it in value or type, or an awkward one.
func (a asker) operand(column string) any {
	var v any
	for tries := 0; tries < 50 && v == nil; tries++ {
		v = pick(a.dice, a.rows...).fields[column]
	}
	if v == nil || a.oneIn(8) {
		v = pick(a.dice, awkward...)
	}
	number := numberOf(v)
	switch {
	case idDigits[column] > 0:
		return pick(a.dice, textOf(v), strings.ToUpper(textOf(v)), strings.TrimLeft(textOf(v), "0"))
	case number != nil && !isFinite(number):
		return textOf(v)
	case number != nil && a.oneIn(2):
		f := floatOf(number)
		v = pick[any](a.dice, number, textOf(v), f, f+0.5, math.Nextafter(f, math.Inf(-1)), math.Nextafter(f, math.Inf(1)))
	case a.oneIn(4):
		v = textOf(v)
	}
	if isSpelledAsWideInteger(v) {
		return textOf(v)
	}
	// JSON would spell a large whole float with the digits of another integer.
	if f, isFloat := narrowed(v).(float64); isFloat && math.Abs(f) >= 0x1p63 && math.Abs(f) < 1e21 {
		return textOf(f)
	}
	return narrowed(v)
}

// isSpelledAsWideInteger reports whether JSON spells a float as an integer beyond int64, which compares by its digits.
func isSpelledAsWideInteger(v any) bool {
	f, ok := narrowed(v).(float64)
	return ok && math.Abs(f) >= 0x1p63 && math.Abs(f) < 1e21
}

func (a asker) chooseRanking(q *request) {
	var scalars []calculation
	for _, c := range q.shown() {
		if c.Op != "HEATMAP" {
			scalars = append(scalars, c)
		}
	}
	for len(scalars) > 0 && a.oneIn(5) {
		c := pick(a.dice, scalars...)
		bar := pick[any](a.dice, int64(0), int64(1), int64(2), 2.5, int64(20), int64(500))
		if near := numberOf(a.operand(c.Column)); near != nil && a.oneIn(2) && !isSpelledAsWideInteger(near) {
			bar = narrowed(near)
		}
		op, column := c.reference()
		q.Havings = append(q.Havings, having{c, op, column, pick(a.dice, comparisons...), bar})
	}
	for _, name := range q.Breakdowns {
		scalars = append(scalars, calculation{Column: name})
	}
	for len(scalars) > 0 && a.oneIn(2) {
		q.Orders = append(q.Orders, orderBy(pick(a.dice, scalars...), pick(a.dice, "", "ascending", "descending")))
	}
}
