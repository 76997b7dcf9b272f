package main

import (
	"encoding/json"
	"fmt"
	"math"
)

// answer is what one system gave for one question.
type answer struct {
	totals, series []row
	heatmap        bool
	// parts of a trace are its span ids, and "span_event of ID" and "link of ID" for each of those.
	parts []string
	items int // in the list of a request's reply
	ms    float64
	sql   string
	// segments counts what Spaniel scanned, by tier.
	segments map[string]int
}

// row is a group's totals, or one of its time buckets.
type row struct {
	key       []any
	time      int64     // 0 in a total
	low, high []float64 // per calculation, NaN for none; they differ only in the rows of a truth
}

func (r row) group() string { return string(must(json.Marshal(append([]any{}, r.key...)))) }
func (r row) id() string    { return r.group() + pick(r.time == 0, "", fmt.Sprint(" at ", r.time)) }

func index(rows []row) map[string]*row {
	byID := make(map[string]*row, len(rows))
	for i := range rows {
		byID[rows[i].id()] = &rows[i]
	}
	return byID
}

// toRow reads the cells of a statement: breakdowns, second, aggregates.
func toRow(s *spec, cells []any) row {
	n := len(s.Breakdowns)
	values := each(cells[n+1:], func(v any) float64 {
		number, ok := v.(float64)
		return pick(ok, number, math.NaN())
	})
	return row{each(cells[:n], func(v any) any { return pick(v == "", nil, v) }), int64(cells[n].(float64)), values, values}
}

// widened is the row with the tolerance of each calculation added to its bounds.
func (r row) widened(s *spec) row {
	out := row{key: r.key, time: r.time}
	for i, c := range s.Calculations {
		out.low = append(out.low, r.low[i]-c.tolerance()*math.Abs(r.low[i]))
		out.high = append(out.high, r.high[i]+c.tolerance()*math.Abs(r.high[i]))
	}
	return out
}
