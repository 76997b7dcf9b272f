package main

import (
	"fmt"
	"slices"
	"strings"
)

type shape int

const (
	topTotals shape = iota // the totals, ordered and cut at the limit
	allTotals              // the totals, ordered
	series                 // the time buckets; a heatmap's are split by value
	onePass                // both, for every group
)

// statement selects the breakdowns, the bucket's second (0 in a total) and the aggregates.
func (t translator) statement(s shape, aggregates []string, groups [][]any) string {
	keys := each(t.Breakdowns, func(name string) string { return t.column(name).value })
	var selected, orders []string
	for i, key := range keys {
		selected = append(selected, t.shown(t.Breakdowns[i], key))
	}
	bucket := fmt.Sprintf(t.either("(%s // %d000000000)", "intDiv(toUnixTimestamp64Nano(%s), %d000000000)"), t.time(), t.Granularity)
	selected = append(selected, pick(s < series, "0", fmt.Sprintf("coalesce(%s, 0) * %d", bucket, t.Granularity)))
	sql := "SELECT " + strings.Join(append(selected, aggregates...), ", ") + t.ranked(s, keys, bucket, t.from(groups))
	switch {
	case s == onePass && t.dialect == duckdb:
		return sql + " GROUP BY " + strings.Join(append(keys, "ROLLUP("+bucket+")"), ", ")
	case s == onePass: // ROLLUP merges the buckets' states; the totals of fewer keys are dropped
		having := append(each(keys, func(key string) string { return "grouping(" + key + ") = 0" }), "true")
		return sql + " GROUP BY ROLLUP(" + strings.Join(append(keys, bucket), ", ") + ") HAVING " + strings.Join(having, " AND ")
	case s == series && t.heatmap() >= 0 && len(aggregates) == len(t.Calculations):
		bin := fmt.Sprintf("floor(4 * ln(1 + abs(%s)))", t.number(t.Calculations[t.heatmap()].Column).value)
		return sql + " GROUP BY " + bucket + ", " + pick(t.dialect == duckdb, bin+"::SMALLINT", "toInt16("+bin+")")
	case s == series:
		return sql + " GROUP BY " + strings.Join(append(keys, bucket), ", ")
	case len(keys) == 0:
		return sql
	}
	for _, o := range t.Orders {
		position := slices.Index(t.Breakdowns, o.Column) + 1
		if i := t.calculation(o); i >= 0 {
			position = len(keys) + 2 + i*len(aggregates)/len(t.Calculations)
		} else if position == 0 || o.Op != "" {
			fail("%s: cannot order by %s", t.question.Name, o.label())
		}
		orders = append(orders, fmt.Sprint(position, pick(o.Order == "descending", " DESC", ""), " NULLS LAST"))
	}
	return sql + " GROUP BY " + strings.Join(keys, ", ") + " ORDER BY " + strings.Join(orders, ", ") + pick(s == topTotals, fmt.Sprint(" LIMIT ", t.Limit), "")
}
