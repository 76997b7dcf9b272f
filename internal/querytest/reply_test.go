package querytest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
)

type reply struct {
	stored   bool // it is a stored result, and so has examples
	Warnings []string
	Stats    Stats
	Query    times
	Data     struct {
		tables
		Comparison *struct {
			Query times
			tables
		}
	}
}

type times struct {
	StartTime   int64 `json:"start_time"`
	EndTime     int64 `json:"end_time"`
	Granularity int64
}

type tables struct {
	Results, Series []entry
	Total           *entry  `json:"total_by_aggregate"`
	TotalSeries     []entry `json:"total_by_aggregate_series"`
	Other           *entry  `json:"other_by_aggregate"`
}

type entry struct {
	Time     time.Time
	Rows     int
	Data     map[string]any
	Examples []string `json:"example_trace_ids"`
}

// judge compares the tables of one period with what the evaluator finds.
type judge struct {
	*request
	*tables
	period
	groups    map[string]*group
	widestBin map[string]float64 // by column of a heatmap
}

func (q *request) newJudge(got *tables, rows []row, p period) judge {
	selected, groups := q.evaluate(rows, p)
	j := judge{q, got, p, groups, map[string]float64{}}
	for _, c := range q.Calculations {
		if c.Op == "HEATMAP" {
			j.widestBin[c.Column] = widestBin(termsOf(selected, c.Column))
		}
	}
	return j
}

// check gives the first way in which a reply is wrong.
func (q *request) check(got *reply, rows []row) error {
	for _, widen := range q.widenings {
		rows = widen(rows)
	}
	start, end := q.times(got.Query.EndTime)
	step := got.Query.Granularity
	if start != got.Query.StartTime || end != got.Query.EndTime {
		return fmt.Errorf("the time range is %+v, not %d to %d", got.Query, start, end)
	} else if (q.series || step != 0) && (step != cmp.Or(q.Granularity, step) || step*1000 < end-start || step > end-start) {
		return fmt.Errorf("the granularity is %d", step)
	}
	j := q.newJudge(&got.Data.tables, rows, period{start, end, step})
	if err := errors.Join(j.checkWarnings(got.Warnings, rows), j.checkTables()); err != nil {
		return err
	}
	if got.stored {
		if err := j.checkExamples(got.Warnings); err != nil {
			return err
		}
	}
	return errors.Join(j.checkRanking(), j.checkComparison(got, rows))
}

// checkComparison wants the same groups, shown in the same way, over the earlier period.
func (j judge) checkComparison(got *reply, rows []row) error {
	comparison, p := got.Data.Comparison, period{j.start - j.CompareOffset, j.end - j.CompareOffset, j.step}
	if (comparison == nil) != (j.CompareOffset == 0) {
		return fmt.Errorf("the comparison is %v", comparison)
	} else if comparison == nil {
		return nil
	}
	sameGroup := func(a, b entry) bool { return j.groupID(a.Data) == j.groupID(b.Data) }
	if comparison.Query != (times{p.start, p.end, p.step}) || !slices.EqualFunc(comparison.Results, j.Results, sameGroup) {
		return fmt.Errorf("the comparison is of other times or groups: %v", comparison)
	}
	earlier := j.newJudge(&comparison.tables, rows, p)
	for _, e := range j.Results {
		id := j.groupID(e.Data)
		earlier.groups[id] = cmp.Or(earlier.groups[id], &group{period: p})
		earlier.groups[id].keys = j.groups[id].keys
	}
	if err := earlier.checkTables(); err != nil {
		return fmt.Errorf("comparison: %w", err)
	}
	return nil
}

func (j judge) checkWarnings(warnings []string, rows []row) error {
	if len(j.widenings) > 0 { // warnings name the columns that the added fields come from
		return nil
	}
	for _, name := range j.columns() {
		seen := slices.ContainsFunc(rows, func(r row) bool { return r.fields[name] != nil && j.covers(r.dataset) })
		warned := slices.ContainsFunc(warnings, func(w string) bool { return strings.HasPrefix(w, "column "+strconv.Quote(name)) })
		if seen == warned {
			return fmt.Errorf("column %q was seen: %t, but the warnings are %q", name, seen, warnings)
		}
	}
	return nil
}

func (j judge) checkTables() error {
	shown := map[string]*group{}
	for _, e := range j.Results {
		id := j.groupID(e.Data)
		if shown[id] = j.groups[id]; shown[id] == nil {
			return fmt.Errorf("result %v: there is no such group", e.Data)
		} else if err := j.checkEntry(e, cell{shown[id], wholeRange}); err != nil {
			return fmt.Errorf("result %v: %w", e.Data, err)
		}
	}
	return errors.Join(j.checkSeries(j.Series, shown), j.checkTotals(shown))
}

func (j judge) checkTotals(shown map[string]*group) error {
	if (j.Total != nil) != j.totals || (j.Other != nil) != j.other {
		return fmt.Errorf("the total is %v, and the other %v", j.Total, j.Other)
	}
	all, other := &group{period: j.period}, &group{period: j.period}
	for id, g := range j.groups {
		if all.rows, all.earlier = append(all.rows, g.rows...), append(all.earlier, g.earlier...); shown[id] == nil {
			other.rows, other.earlier = append(other.rows, g.rows...), append(other.earlier, g.earlier...)
		}
	}
	ungrouped := *j.request
	ungrouped.Breakdowns, j.request = nil, &ungrouped
	if j.totals {
		if err := errors.Join(j.checkEntry(*j.Total, cell{all, wholeRange}), j.checkSeries(j.TotalSeries, map[string]*group{"": all})); err != nil {
			return fmt.Errorf("total: %w", err)
		}
	}
	if j.other {
		if err := j.checkEntry(*j.Other, cell{other, wholeRange}); err != nil {
			return fmt.Errorf("other: %w", err)
		}
	}
	return nil
}

func (j judge) checkEntry(e entry, at cell) error {
	if e.Rows != len(at.rows()) {
		return fmt.Errorf("it has %d rows, not %d", e.Rows, len(at.rows()))
	}
	unasked := maps.Clone(e.Data)
	for _, name := range j.Breakdowns {
		if got, ok := e.Data[name]; !ok || got != shownAs(at.keys[name]) {
			return fmt.Errorf("%s is shown as %#v, not as %#v", name, got, shownAs(at.keys[name]))
		}
		delete(unasked, name)
	}
	for _, c := range j.shown() {
		got, ok := e.Data[c.label()]
		if delete(unasked, c.label()); !ok {
			return fmt.Errorf("%s is missing", c.label())
		} else if c.Op == "HEATMAP" {
			if err := checkHeatmap(got, termsOf(c.own(at.rows()), c.Column), j.widestBin[c.Column]); err != nil {
				return fmt.Errorf("%s: %w", c.label(), err)
			}
		} else if want := c.in(at); !want.contains(resultOf(got)) {
			return fmt.Errorf("%s is %#v, not %v", c.label(), got, want)
		}
	}
	if len(unasked) > 0 {
		return fmt.Errorf("it also has %v", unasked)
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

// checkSeries wants, in order of time, one entry for each bucket in which one of the groups has rows, or spans that count as running.
func (j judge) checkSeries(series []entry, groups map[string]*group) error {
	cells := map[cell]bool{}
	for _, g := range groups {
		if !j.series {
			break
		}
		g.cut()
		g.spread(j.countsTowardsConcurrency)
		for bucket := range g.began {
			cells[cell{g, bucket}] = true
		}
		for bucket := range g.ran {
			cells[cell{g, bucket}] = true
		}
	}
	if len(series) != len(cells) || !slices.IsSortedFunc(series, func(a, b entry) int { return a.Time.Compare(b.Time) }) {
		return fmt.Errorf("the series is out of order, or has %d entries and not %d", len(series), len(cells))
	}
	for _, e := range series {
		at := cell{groups[j.groupID(e.Data)], e.Time.Unix()}
		if !cells[at] {
			return fmt.Errorf("series at %d, %v: it is repeated or should not be there", at.bucket, e.Data)
		} else if err := j.checkEntry(e, at); err != nil {
			return fmt.Errorf("series at %d, %v: %w", at.bucket, e.Data, err)
		}
		delete(cells, at)
	}
	return nil
}
