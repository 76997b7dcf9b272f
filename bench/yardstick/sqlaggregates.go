package main

import (
	"fmt"
	"slices"
	"strings"
)

// aggregate is a calculation for timing, with the engine's exact or its approximate functions.
func (t translator) aggregate(c term, exact bool) string {
	switch c.Op {
	case "COUNT", "HEATMAP":
		return pick(t.weighted, "coalesce(sum(rate), 0)", "count(*)")
	case "COUNT_DISTINCT":
		return t.distinct(c.Column, exact)
	}
	switch value := t.number(c.Column).value; {
	case c.Op == "SUM" && t.weighted:
		return fmt.Sprintf("sum(%s * rate)", value)
	case c.Op == "AVG" && t.weighted:
		return fmt.Sprintf("sum(%s * rate) / sum(if(%[1]s IS NULL, 0, rate))", value)
	case c.Op == "SUM", c.Op == "AVG", c.Op == "MIN", c.Op == "MAX":
		return strings.ToLower(c.Op) + "(" + value + ")"
	case !c.isPercentile():
		fail("%s: unknown calculation %q", t.question.Name, c.Op)
	}
	return t.percentile(c, exact)
}

func (t translator) distinct(name string, exact bool) string {
	c := t.column(name)
	if t.dialect == duckdb {
		return fmt.Sprintf(pick(exact, "count(DISTINCT %s)", "approx_count_distinct(%s)"), c.value)
	}
	has := pick(t.dialect == otel && t.question.columns[name].isText(), c.value+" != ''", c.has)
	return fmt.Sprintf(pick(exact, "uniqExactIf(%s, %s)", "uniqIf(%s, %s)"), c.value, has)
}

func (t translator) percentile(c term, exact bool) string {
	value := t.number(c.Column).value
	if t.rankedColumn() != "" {
		return atShare(value, percentiles[c.Op])
	}
	var levels []string // all the percentiles of a column share one state
	for _, other := range t.Calculations {
		if percentiles[other.Op] != "" && other.Column == c.Column {
			levels = append(levels, percentiles[other.Op])
		}
	}
	call := t.either(pick(exact, "quantile_disc", "approx_quantile")+"(%[1]s, [%[2]s])[%[3]d]",
		pick(exact, "quantilesExact", "quantilesBFloat16")+pick(t.weighted, "Weighted(%[2]s)(%[1]s, rate)[%[3]d]", "(%[2]s)(%[1]s)[%[3]d]"))
	return fmt.Sprintf(call, value, strings.Join(levels, ", "), 1+slices.Index(levels, percentiles[c.Op]))
}

// bounds is a calculation for the oracle: the exact value twice, or the values on each side of a percentile's rank.
func (t translator) bounds(c term) []string {
	q := percentiles[c.Op]
	if q == "" {
		return []string{t.aggregate(c, true), t.aggregate(c, true)}
	}
	value := t.number(c.Column).value
	if t.weighted {
		return []string{atShare(value, q+" * (1 - 1e-9)"), atShare(value, q+" * (1 + 1e-9)")}
	}
	const rank = "list_sort(list(%[1]s) FILTER (%[1]s IS NOT NULL))[1 + %[2]s(%[3]s * (count(%[1]s) - 1))::BIGINT]"
	return []string{fmt.Sprintf(rank, value, "floor", q), fmt.Sprintf(rank, value, "ceil", q)}
}

// rankedColumn is the column whose weighted percentiles need ranked rows, as DuckDB has no function for them, or "".
func (t translator) rankedColumn() (name string) {
	if !t.weighted || t.dialect != duckdb {
		return ""
	}
	for _, c := range t.Calculations {
		if c.isPercentile() && name != "" && name != c.Column {
			fail("%s: weighted percentiles must all be of one column", t.question.Name)
		} else if c.isPercentile() {
			name = c.Column
		}
	}
	return name
}

// ranked adds to each row the weight of its group up to its value, and that of the whole group, if percentiles need them.
func (t translator) ranked(s shape, keys []string, bucket, from string) string {
	if t.rankedColumn() == "" {
		return from
	}
	c := t.number(t.rankedColumn())
	group := strings.Join(append(slices.Clone(keys), pick(s == series, bucket, "true")), ", ")
	return fmt.Sprintf(` FROM (SELECT *, sum(rate) OVER (PARTITION BY %[1]s ORDER BY %[2]s NULLS LAST ROWS UNBOUNDED PRECEDING) AS weight_so_far,
		sum(if(%[3]s, rate, 0)) OVER (PARTITION BY %[1]s) AS weight%[4]s)`, group, c.value, c.has, from)
}

// atShare is the least value of ranked rows at or below which a share of the weight lies.
func atShare(value, share string) string {
	return fmt.Sprintf("min(%s) FILTER (weight_so_far >= %s * weight)", value, share)
}
