package main

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
)

// question is a query, a trace lookup or a request to another route.
type question struct {
	Name    string
	Last    int64 // seconds before the end of the data; a day by default
	Trace   bool
	Longest bool // the traces are those of the most rows, not random ones
	Request *request
	Spec    spec
	// SQL is written by hand, for each dialect: a peer's name, "clickhouse" or "default".
	SQL struct {
		Columns map[string]map[string]string // the calculated fields
		Where   map[string]string            // the relational filters
	}

	columns  map[string]column
	traceIDs []string // one for each round
}

// request is a GET, or with a body a POST. In its path and body, $start, $end and $length are the range in seconds.
type request struct {
	Path string
	Body json.RawMessage
	List string // the reply's field that must have items
}

// spec is a Honeycomb query specification.
type spec struct {
	Calculations      []term          `json:"calculations"`
	CalculatedFields  json.RawMessage `json:"calculated_fields,omitempty"`
	Filters           []term          `json:"filters,omitempty"`
	FilterCombination string          `json:"filter_combination,omitempty"`
	Breakdowns        []string        `json:"breakdowns,omitempty"`
	Orders            []term          `json:"orders,omitempty"`
	Limit             int             `json:"limit,omitempty"`
	Granularity       int64           `json:"granularity,omitempty"`
	UsageMode         bool            `json:"usage_mode,omitempty"`
	StartTime         int64           `json:"start_time"`
	EndTime           int64           `json:"end_time"`
}

// term is a calculation, a filter or an order.
type term struct {
	Op     string `json:"op,omitempty"`
	Column string `json:"column,omitempty"`
	Value  any    `json:"value,omitempty"`
	Order  string `json:"order,omitempty"`
}

// label is the name of a calculation in a reply.
func (t term) label() string {
	if t.Column == "" {
		return t.Op
	}
	return t.Op + "(" + t.Column + ")"
}

var percentiles = map[string]string{"P50": "0.5", "P75": "0.75", "P90": "0.9", "P95": "0.95", "P99": "0.99", "P999": "0.999"}

func (t term) isPercentile() bool { return percentiles[t.Op] != "" }
func (t term) isEstimate() bool   { return t.isPercentile() || t.Op == "COUNT_DISTINCT" }

// tolerance is the share by which a calculation may miss the exact value.
func (t term) tolerance() float64 {
	return pick(t.isPercentile(), 0.01, map[string]float64{"SUM": 1e-9, "AVG": 1e-9, "CONCURRENCY": 1e-9, "COUNT_DISTINCT": 0.02}[t.Op])
}

var relationalPrefix = regexp.MustCompile(`^(root|parent|child|any[23]?|none)\.`)

func (t term) isRelational() bool { return relationalPrefix.MatchString(t.Column) }

// calculation gives the index of the calculation that an order names, or -1.
func (s *spec) calculation(order term) int {
	return slices.IndexFunc(s.Calculations, func(c term) bool { return c.label() == order.label() })
}

// heatmap gives the index of the HEATMAP calculation, or -1.
func (s *spec) heatmap() int {
	return slices.IndexFunc(s.Calculations, func(c term) bool { return c.Op == "HEATMAP" })
}

// hasSQL reports whether the peers can be asked too.
func (q *question) hasSQL() bool {
	return q.Request == nil && q.Spec.calculation(term{Op: "CONCURRENCY"}) < 0 && !slices.ContainsFunc(q.Spec.Breakdowns, relationalPrefix.MatchString)
}

func (q *question) validate() {
	switch s := &q.Spec; {
	case !q.Trace && q.Request == nil && len(s.Calculations) == 0:
		fail("%s: a query needs calculations", q.Name)
	case len(s.Breakdowns) > 0 && (s.Limit == 0 || len(s.Orders) == 0):
		fail("%s: breakdowns need orders and a limit", q.Name)
	case s.heatmap() >= 0 && (len(s.Calculations) != 2 || s.calculation(term{Op: "COUNT"}) < 0 || s.Granularity == 0 || len(s.Breakdowns) > 0):
		fail("%s: HEATMAP goes with one COUNT, a granularity and no breakdowns", q.Name)
	case q.hasSQL() && slices.ContainsFunc(s.Filters, term.isRelational) != (q.SQL.Where != nil):
		fail("%s: relational filters and sql.where go together", q.Name)
	}
}

// sampler gives n different values that a column has in a question's time range.
type sampler func(q *question, column string, n int) []any

// over gives the question for some days of data before end: its range and buckets are that many times as long.
// It has a trace for each round, and a value of the data in place of each "$sample".
func (q question) over(days, end int64, rounds int, sample sampler) *question {
	s := &q.Spec
	s.StartTime, s.EndTime, s.Granularity = end-days*cmp.Or(q.Last, day), end, days*s.Granularity
	values := func(column string, n int) []any {
		found := sample(&q, column, n)
		if len(found) < n {
			fail("%s: too few values of %s", q.Name, column)
		}
		return found
	}
	if q.Trace {
		q.traceIDs = each(values("trace.trace_id", rounds), func(id any) string { return id.(string) })
	}
	s.Filters = each(s.Filters, func(f term) term {
		if f.Value == "$sample" {
			f.Value = values(f.Column, 1)[0]
		}
		return f
	})
	return &q
}
