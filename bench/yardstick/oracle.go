package main

import (
	"fmt"
	"slices"
)

// oracle gives right answers, from exact SQL in DuckDB.
type oracle struct{ *peer }

func (o oracle) sample(q *question, name string, n int) []any {
	t := o.translator(q)
	c := t.column(name)
	rows := o.rows(fmt.Sprintf("SELECT %s FROM (SELECT DISTINCT %s AS v FROM spans WHERE %s AND %s) ORDER BY md5(v::VARCHAR) LIMIT %d",
		t.shown(name, "v"), c.value, c.has, t.window(), n))
	return each(rows, func(r []any) any { return r[0] })
}

// longestTraces gives those of the most rows. A random trace would be a short one, since most are.
func (o oracle) longestTraces(q *question, name string, n int) []any {
	t := o.translator(q)
	rows := o.rows(fmt.Sprintf("SELECT %s FROM spans WHERE trace_id IS NOT NULL AND %s GROUP BY trace_id ORDER BY count(*) DESC, 1 LIMIT %d",
		t.shown(name, "trace_id"), t.window(), n))
	return each(rows, func(r []any) any { return r[0] })
}

func (o oracle) truth(q *question, rounds int) *truth {
	q = q.over(1, o.data.end, rounds, pick(q.Longest, o.longestTraces, o.sample))
	t, right := o.translator(q), &truth{question: q}
	if q.Trace {
		for round := range rounds {
			right.parts = append(right.parts, must(o.tracePlans(t)[0](round)).parts)
		}
		return right
	}
	if o.rows("SELECT count(*)" + t.from(nil))[0][0] == 0.0 {
		fail("%s matches no row", q.Name)
	}
	right.totals = o.bounds(t, allTotals, nil)
	right.byID = index(right.totals)
	known := map[string][]row{} // by the set of groups, which ties can change
	right.series = func(groups []row) []row {
		set := fmt.Sprint(slices.Sorted(slices.Values(each(groups, row.id))))
		if known[set] == nil {
			known[set] = o.bounds(t, series, pick(len(groups) < len(right.totals), each(groups, func(r row) []any { return r.key }), nil))
		}
		return known[set]
	}
	return right
}

// bounds gives rows whose low and high bound the values that are accepted.
func (o oracle) bounds(t translator, s shape, groups [][]any) []row {
	return each(o.rows(t.statement(s, slices.Concat(each(t.Calculations, t.bounds)...), groups)), func(cells []any) row {
		r := toRow(t.spec, cells)
		pairs := r.low
		r.low, r.high = nil, nil
		for pair := range slices.Chunk(pairs, 2) {
			r.low, r.high = append(r.low, pair[0]), append(r.high, pair[1])
		}
		return r.widened(t.spec)
	})
}
