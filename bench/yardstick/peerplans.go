package main

import (
	"slices"
	"strings"
)

// onePassGroups is the most groups for which a peer also tries to get every group's series in one pass.
const onePassGroups = 500

func (p *peer) translator(q *question) translator {
	return translator{spec: &q.Spec, question: q, dialect: p.Name, annotated: p.data.annotated, weighted: p.data.sampled && !q.Spec.UsageMode}
}

// plans gives every fair way to ask the peer. The fastest is the one that is timed.
func (p *peer) plans(o *truth) (plans []plan) {
	t := p.translator(o.question)
	if o.Trace {
		return p.tracePlans(t)
	}
	shapes := []shape{topTotals} // with a granularity, then the series of those groups
	if t.heatmap() >= 0 {
		shapes = []shape{series}
	} else if t.Granularity > 0 && len(o.totals) <= onePassGroups && t.rankedColumn() == "" {
		shapes = append(shapes, onePass)
	}
	approximate := each(t.Calculations, func(c term) string { return t.aggregate(c, false) })
	exact := each(t.Calculations, func(c term) string { return t.aggregate(c, true) })
	for _, aggregates := range slices.CompactFunc([][]string{approximate, exact}, slices.Equal) {
		for _, first := range shapes {
			plans = append(plans, func(int) (answer, error) { return p.ask(t, first, aggregates) })
		}
	}
	return plans
}

var traceConditions = map[string][]string{
	duckdb: {"trace_id = ?::UUID"},
	tuned:  {"trace_id = toFixedString(unhex(?), 16)"},
	otel: {"TraceId = ?", `TraceId = ? AND Timestamp >= (SELECT min(Start) FROM trace_times WHERE TraceId = ?)
		AND Timestamp < (SELECT max(End) + 1 FROM trace_times WHERE TraceId = ?)`},
}

func (p *peer) tracePlans(t translator) []plan {
	id := func(name string) string { return t.shown(name, t.column(name).value) }
	part, traced := id("trace.span_id"), ""
	if t.annotated {
		part = "if(" + t.column("span.kind").has + ", " + part + ", " + t.column("meta.annotation_type").value + " || ' of ' || " + id("trace.parent_id") + ")"
		traced = " AND " + t.filter(term{Column: "meta.signal_type", Op: "=", Value: "trace"})
	}
	return each(traceConditions[p.Name], func(where string) plan {
		return func(round int) (answer, error) {
			a := answer{sql: "SELECT " + part + ", * FROM spans WHERE " + strings.ReplaceAll(where, "?", t.literal(t.question.traceIDs[round])) + traced}
			rows, ms, err := p.run(a.sql)
			a.ms, a.parts = ms, each(rows, func(r []any) string { return r[0].(string) })
			return a, err
		}
	})
}

func (p *peer) ask(t translator, first shape, aggregates []string) (a answer, err error) {
	run := func(s shape, groups [][]any) {
		sql := t.statement(s, aggregates, groups)
		rows, ms, failure := p.run(sql)
		a.sql, a.ms, err = a.sql+sql+";\n", a.ms+ms, failure
		for _, cells := range rows {
			r := toRow(t.spec, cells)
			list := pick(r.time == 0, &a.totals, &a.series)
			*list = append(*list, r)
		}
	}
	run(first, nil)
	switch { // what is left to a client here is not timed
	case err != nil:
	case first == topTotals && t.Granularity > 0:
		run(series, pick(len(a.totals) == t.Limit, each(a.totals, func(r row) []any { return r.key }), nil))
	case first == onePass && len(t.Breakdowns) > 0:
		slices.SortStableFunc(a.totals, func(x, y row) int { return compare(t.spec, x, y) })
		a.totals = a.totals[:min(len(a.totals), t.Limit)]
		top := index(a.totals)
		a.series = slices.DeleteFunc(a.series, func(r row) bool { return top[r.group()] == nil })
	case first == series: // add up a heatmap's cells
		counts := map[int64]float64{}
		for _, r := range a.series {
			counts[0], counts[r.time] = counts[0]+r.low[0], counts[r.time]+r.low[0]
		}
		a.series, a.heatmap = nil, true
		for second, n := range counts {
			list := pick(second == 0, &a.totals, &a.series)
			*list = append(*list, toRow(t.spec, []any{float64(second), n, n}))
		}
	}
	return a, err
}
