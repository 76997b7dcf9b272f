package querytest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// nested gives a filter that may be a group of others.
func (a asker) nested(earlier []filter, depth int) filter {
	if depth == 3 || !a.oneIn(5) {
		return a.filter(earlier)
	}
	group := filter{Combination: pick(a.dice, "", "AND", "OR", "OR", "OR")}
	for range 1 + a.IntN(3) {
		group.Filters = append(group.Filters, a.nested(group.Filters, depth+1))
	}
	return group
}

func (a asker) pattern(column string) string {
	text := []rune(textOf(a.operand(column)))
	start, end := regexp.QuoteMeta(string(text[:min(len(text), 2)])), regexp.QuoteMeta(string(text[max(len(text)-2, 0):]))
	return pick(a.dice, "^"+start, end+"$", "^"+start+".*"+end+"$", "(?i)"+strings.ToLower(end)+"|^.$", `^-?\d+$`, `[1-3]\d{2}`, "")
}

// name gives some calculations names, and some of those their own filters.
func (a asker) name(q *request) {
	for i := range q.Calculations {
		c := &q.Calculations[i]
		if !a.oneIn(3) {
			continue
		}
		c.Name, c.Combination = fmt.Sprint("calculation ", i), pick(a.dice, "", "OR")
		for range a.IntN(3) {
			c.Filters = append(c.Filters, a.nested(c.Filters, 0))
		}
		if first := q.Calculations[0]; a.oneIn(4) {
			c.Filters, c.Combination = first.Filters, first.Combination
		}
	}
}

func (a asker) addFormulas(q *request) {
	if !a.oneIn(6) || slices.ContainsFunc(q.Calculations, func(c calculation) bool { return c.Op == "HEATMAP" }) {
		return
	}
	divisor := calculation{Op: "COUNT", Name: "divisor", Filters: []filter{a.filter(nil)}[:a.IntN(2)]}
	q.Calculations = append(q.Calculations, divisor)
	for i := range 1 + a.IntN(2) {
		x, y, symbol := pick(a.dice, q.Calculations...), pick(a.dice, q.Calculations...), pick(a.dice, "+", "-", "*", "/")
		if symbol == "/" {
			y = divisor
		}
		f := calculation{Name: fmt.Sprint("formula ", i), symbol: symbol, operands: []calculation{x, y}}
		q.formulas = append(q.formulas, f)
		q.Formulas = append(q.Formulas, map[string]string{"name": f.Name, "expression": fmt.Sprintf("$%q %s $%q", x.label(), symbol, y.label())})
	}
}

// addOverTime adds what depends on more than the rows that began in a bucket.
func (a asker) addOverTime(q *request) {
	start, end := q.times(Epoch)
	if a.oneIn(6) {
		q.Calculations = slices.Insert(q.Calculations, a.IntN(len(q.Calculations)+1), calculation{Op: "CONCURRENCY"})
	}
	if a.oneIn(8) {
		rate := calculation{Op: pick(a.dice, "RATE_SUM", "RATE_AVG", "RATE_MAX"), Column: a.column()}
		q.Calculations = slices.Insert(q.Calculations, a.IntN(len(q.Calculations)+1), rate)
		q.Granularity = max(q.Granularity, (end-start+19)/20) // since every group keeps its series
	}
	if offset := pick(a.dice, 1, end-start, 1+a.Int64N(a.seconds)); a.oneIn(6) && offset <= start {
		q.CompareOffset = offset
	}
}
