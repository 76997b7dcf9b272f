package querytest

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
)

type reply struct {
	Warnings []string
	Stats    Stats
	Query    struct {
		StartTime   int64 `json:"start_time"`
		EndTime     int64 `json:"end_time"`
		Granularity int64
	}
	Data struct{ Results, Series []entry }
}

type entry struct {
	Time time.Time
	Rows int
	Data map[string]any
}

// judge compares a reply with what the evaluator finds.
type judge struct {
	*request
	reply     *reply
	groups    map[string]*group
	widestBin map[string]float64 // by column of a heatmap
}

// check gives the first way in which a reply is wrong.
func (q *request) check(got *reply, rows []row) error {
	for _, widen := range q.widenings {
		rows = widen(rows)
	}
	start, end := q.times(got.Query.EndTime)
	if start != got.Query.StartTime || end != got.Query.EndTime {
		return fmt.Errorf("the time range is %+v, not %d to %d", got.Query, start, end)
	}
	selected, groups := q.evaluate(rows, start, end)
	j := judge{q, got, groups, map[string]float64{}}
	for _, c := range q.Calculations {
		if c.Op == "HEATMAP" {
			j.widestBin[c.Column] = widestBin(termsOf(selected, c.Column))
		}
	}
	if err := errors.Join(j.checkWarnings(rows), j.checkResults()); err != nil {
		return err
	}
	return errors.Join(j.checkRanking(), j.checkSeries())
}

func (j judge) checkWarnings(rows []row) error {
	if len(j.widenings) > 0 { // warnings name the columns that the added fields come from
		return nil
	}
	for _, name := range j.columns() {
		seen := slices.ContainsFunc(rows, func(r row) bool { return r.fields[name] != nil && j.covers(r.dataset) })
		warned := slices.ContainsFunc(j.reply.Warnings, func(w string) bool { return strings.HasPrefix(w, "column "+strconv.Quote(name)) })
		if seen == warned {
			return fmt.Errorf("column %q was seen: %t, but the warnings are %q", name, seen, j.reply.Warnings)
		}
	}
	return nil
}

func (j judge) checkResults() error {
	for _, e := range j.reply.Data.Results {
		g := j.groups[j.groupID(e.Data)]
		if g == nil {
			return fmt.Errorf("result %v: there is no such group", e.Data)
		} else if err := j.checkEntry(e, g, g.rows); err != nil {
			return fmt.Errorf("result %v: %w", e.Data, err)
		}
	}
	return nil
}

func (j judge) checkEntry(e entry, g *group, rows []row) error {
	if e.Rows != len(rows) {
		return fmt.Errorf("it has %d rows, not %d", e.Rows, len(rows))
	}
	for _, name := range j.Breakdowns {
		if got, ok := e.Data[name]; !ok || got != shownAs(g.keys[name]) {
			return fmt.Errorf("%s is shown as %#v, not as %#v", name, got, shownAs(g.keys[name]))
		}
	}
	for _, c := range j.calculations() {
		got, ok := e.Data[c.label()]
		if !ok {
			return fmt.Errorf("%s is missing", c.label())
		} else if c.Op == "HEATMAP" {
			if err := checkHeatmap(got, termsOf(rows, c.Column), j.widestBin[c.Column]); err != nil {
				return fmt.Errorf("%s: %w", c.label(), err)
			}
		} else if want := c.over(rows); !want.contains(resultOf(got)) {
			return fmt.Errorf("%s is %#v, not %v", c.label(), got, want)
		}
	}
	return nil
}

// resultOf reads a calculation's result: null, a number, or the digits of an integer too large for one.
func resultOf(shown any) bounds {
	if shown == nil {
		return bounds{}
	} else if number, ok := shown.(float64); ok {
		return only(exactly(number))
	}
	digits, ok := new(big.Int).SetString(shown.(string), 10)
	if !ok || digits.CmpAbs(big.NewInt(maxJSONInteger)) <= 0 {
		panic(fmt.Sprintf("the result %q should not be a string", shown))
	}
	return only(new(big.Float).SetInt(digits))
}

// standing is what places a group: its keys, and its results as the reply or the evaluator has them.
type standing struct {
	keys   map[string]any
	result func(calculation) bounds
}

// checkRanking checks that the results pass the havings and are in order,
// and that no group is left out which certainly belongs among them.
func (j judge) checkRanking() error {
	results, limit, orders := j.reply.Data.Results, cmp.Or(j.Limit, 1000), j.orders()
	if len(results) > limit {
		return fmt.Errorf("there are %d results", len(results))
	}
	var last standing
	shown := map[string]bool{}
	for i, e := range results {
		id := j.groupID(e.Data)
		next := standing{j.groups[id].keys, func(c calculation) bounds { return resultOf(e.Data[c.label()]) }}
		if shown[id] || !next.certainlyPasses(j.Havings) || i > 0 && !last.certainlyPrecedes(next, orders) {
			return fmt.Errorf("result %d, %v, is repeated, fails a having or should come before %v", i, e.Data, results[max(i-1, 0)].Data)
		}
		last, shown[id] = next, true
	}
	for id, g := range j.groups {
		left := standing{g.keys, func(c calculation) bounds { return c.over(g.rows) }}
		if !shown[id] && left.certainlyPasses(j.Havings) && (len(results) < limit || left.certainlyPrecedes(last, orders)) {
			return fmt.Errorf("group %v, of %d rows, is left out of %d results", g.keys, len(g.rows), len(results))
		}
	}
	return nil
}

func (s standing) certainlyPasses(havings []having) bool {
	return !slices.ContainsFunc(havings, func(h having) bool {
		result, bar := s.result(calculation{h.CalculateOp, h.Column}), exactly(h.Value)
		if result.isNull() {
			return h.Op != "!="
		}
		for order := result.low.Cmp(bar); order <= result.high.Cmp(bar); order++ {
			if !holds(h.Op, order) {
				return true
			}
		}
		return false
	})
}

// certainlyPrecedes puts null last in either direction.
func (s standing) certainlyPrecedes(other standing, orders []order) bool {
	for _, o := range orders {
		a, b := s, other
		if o.Order == "descending" {
			a, b = b, a
		}
		if o.Op == "" {
			x, y := a.keys[o.Column], b.keys[o.Column]
			if (x == nil) != (y == nil) {
				return s.keys[o.Column] != nil
			} else if x != nil && compareKeys(x, y) != 0 {
				return compareKeys(x, y) < 0
			}
			continue
		}
		x, y := a.result(o.calculation), b.result(o.calculation)
		if x.isNull() != y.isNull() {
			return !s.result(o.calculation).isNull()
		} else if !x.isExact() || !y.isExact() || !x.contains(y) {
			return x.high.Cmp(y.low) < 0
		}
	}
	return false
}

// checkSeries wants, in order of time, one entry for each bucket in which a result has rows.
func (j judge) checkSeries() error {
	type cell struct {
		group  string
		bucket int64
	}
	cells, step := map[cell][]row{}, j.reply.Query.Granularity
	if j.series {
		if length := j.reply.Query.EndTime - j.reply.Query.StartTime; step != cmp.Or(j.Granularity, step) || step*1000 < length || step > length {
			return fmt.Errorf("the granularity is %d", step)
		}
		for _, e := range j.reply.Data.Results {
			id := j.groupID(e.Data)
			for _, r := range j.groups[id].rows {
				at := cell{id, r.second - r.second%step}
				cells[at] = append(cells[at], r)
			}
		}
	}
	series := j.reply.Data.Series
	if len(series) != len(cells) || !slices.IsSortedFunc(series, func(a, b entry) int { return a.Time.Compare(b.Time) }) {
		return fmt.Errorf("the series is out of order, or has %d entries and not %d", len(series), len(cells))
	}
	for _, e := range series {
		at := cell{j.groupID(e.Data), e.Time.Unix()}
		if cells[at] == nil {
			return fmt.Errorf("series at %d, %v: it is repeated or should not be there", at.bucket, e.Data)
		} else if err := j.checkEntry(e, j.groups[at.group], cells[at]); err != nil {
			return fmt.Errorf("series at %d, %v: %w", at.bucket, e.Data, err)
		}
		delete(cells, at)
	}
	return nil
}
