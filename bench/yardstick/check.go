package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// runnersUp is how many groups beyond the limit are tested for belonging in the results.
const runnersUp = 100

// truth is the right answer to a question. Its rows bound the values that are accepted.
type truth struct {
	*question
	totals []row // in order, and of at least the groups within the limit
	byID   map[string]*row
	series func(groups []row) []row
	parts  [][]string // of each round's trace
	items  int
}

// truthOf takes Spaniel's own answers, one for each round, as what it must give for the same rows elsewhere.
func truthOf(q *question, answers []answer) *truth {
	widen := func(r row) row { return r.widened(&q.Spec) }
	t := &truth{question: q, totals: each(answers[0].totals, widen), items: answers[0].items}
	series := each(answers[0].series, widen)
	t.byID, t.series = index(t.totals), func([]row) []row { return series }
	t.parts = each(answers, func(a answer) []string { return a.parts })
	return t
}

// check says what is wrong with an answer. If loose, percentiles and distinct counts may be anything.
func (t *truth) check(a answer, round int, loose bool) error {
	switch {
	case t.Trace:
		return checkTrace(t.traceIDs[round], a.parts, t.parts[round])
	case t.Request != nil && a.items != t.items:
		return fmt.Errorf("%d items in %s, want %d", a.items, t.Request.List, t.items)
	case t.Request != nil:
		return nil
	}
	if err := t.checkTotals(a, loose); err != nil || t.Spec.Granularity == 0 {
		return err
	}
	return t.checkSeries(a, loose)
}

func checkTrace(id string, got, want []string) error {
	surplus := map[string]int{}
	for _, part := range got {
		surplus[part]++
	}
	for _, part := range want {
		surplus[part]--
	}
	for part, n := range surplus {
		if n != 0 {
			return fmt.Errorf("trace %s has %d parts, want %d: %+d of %s", id, len(got), len(want), n, part)
		}
	}
	return nil
}

func (t *truth) checkValues(got, want row, loose bool) error {
	for i, c := range t.Spec.Calculations {
		v := got.low[i]
		none := math.IsNaN(v) || v == 0
		if c.Op == "HEATMAP" || loose && c.isEstimate() || v >= want.low[i] && v <= want.high[i] ||
			none && (math.IsNaN(want.low[i]) || want.time != 0 && want.low[i] == 0) {
			continue
		}
		return fmt.Errorf("%s of %s is %v, want %v%s", c.label(), want.id(), pick[any](math.IsNaN(v), "absent", v),
			want.low[i], pick(want.low[i] < want.high[i], fmt.Sprint(" to ", want.high[i]), ""))
	}
	return nil
}

func (t *truth) checkTotals(a answer, loose bool) error {
	s, got := &t.Spec, index(a.totals)
	if want := min(len(t.totals), max(s.Limit, 1)); len(a.totals) != want || len(got) != want {
		return fmt.Errorf("%d results of %d different groups, want %d", len(a.totals), len(got), want)
	}
	var ranked []row // the true rows in the answer's order, then the best of those left out
	for _, r := range a.totals {
		want := t.byID[r.id()]
		if want == nil {
			return fmt.Errorf("the group %s is not among the right ones", r.id())
		} else if err := t.checkValues(r, *want, loose); err != nil {
			return err
		}
		ranked = append(ranked, *want)
	}
	if loose && slices.ContainsFunc(s.Orders, term.isEstimate) {
		return nil
	}
	best := slices.Clone(t.totals[:min(len(t.totals), s.Limit+runnersUp)])
	ranked = append(ranked, slices.DeleteFunc(best, func(r row) bool { return got[r.id()] != nil })...)
	for i := range a.totals {
		for _, later := range ranked[i+1:] {
			if compare(s, ranked[i], later) > 0 {
				return fmt.Errorf("the group %s must come before %s", later.id(), ranked[i].id())
			}
		}
	}
	return nil
}

func (t *truth) checkSeries(a answer, loose bool) error {
	s := &t.Spec
	buckets, blank := index(a.series), slices.Repeat([]float64{math.NaN()}, len(s.Calculations))
	if len(buckets) != len(a.series) {
		return errors.New("a series bucket appears twice")
	}
	for _, want := range t.series(a.totals) {
		if err := t.checkValues(*cmp.Or(buckets[want.id()], &row{low: blank}), want, loose); err != nil {
			return err
		}
		delete(buckets, want.id())
	}
	for _, r := range buckets {
		if r.time%s.Granularity != 0 || t.checkValues(*r, row{low: blank, high: blank}, loose) != nil {
			return fmt.Errorf("the series has %s, which is unaligned, empty or not of a top group", r.id())
		}
	}
	if s.heatmap() >= 0 && !a.heatmap {
		return fmt.Errorf("no series entry has %s", s.Calculations[s.heatmap()].label())
	}
	return nil
}

// compare is negative if a must come before b, positive if after, and 0 if either order is right.
func compare(s *spec, a, b row) int {
	for _, o := range s.Orders {
		sign, i := pick(o.Order == "descending", -1, 1), s.calculation(o)
		if i < 0 {
			k := slices.Index(s.Breakdowns, o.Column)
			if a.key[k] != b.key[k] {
				return sign * compareKeys(a.key[k], b.key[k])
			}
			continue
		}
		switch aNone, bNone := math.IsNaN(a.low[i]), math.IsNaN(b.low[i]); {
		case a.high[i] < b.low[i]:
			return -sign
		case a.low[i] > b.high[i]:
			return sign
		case aNone != bNone:
			return pick(aNone, 1, -1) // groups with no value come last
		case a.low[i] != a.high[i] || b.low[i] != b.high[i]:
			return 0 // a tie within the tolerance
		}
	}
	return 0
}

func compareKeys(a, b any) int {
	if a == nil || b == nil {
		return 0
	}
	x, isNumber := a.(float64)
	y, _ := b.(float64)
	return pick(isNumber, cmp.Compare(x, y), cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)))
}
