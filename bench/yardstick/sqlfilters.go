package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// textTests has the filters on text, in DuckDB and in ClickHouse.
var textTests = map[string][2]string{
	"starts-with": {"starts_with(%s, %s)", "startsWith(%s, %s)"},
	"ends-with":   {"ends_with(%s, %s)", "endsWith(%s, %s)"},
	"contains":    {"contains(%s, %s)", "position(%s, %s) > 0"},
	"matches":     {"regexp_matches(%s, %s)", "match(%s, %s)"},
}

func isNumeric(v any) bool {
	if list, ok := v.([]any); ok && len(list) > 0 {
		v = list[0]
	}
	_, ok := v.(float64)
	return ok
}

func (t translator) filter(f term) string {
	c, kind := pick(isNumeric(f.Value), t.number, t.column)(f.Column), t.question.columns[f.Column].Type
	value, literal := t.shown(f.Column, c.value), t.literal(f.Value)
	if t.dialect == otel && f.Op == "=" && (kind == "int" || kind == "bool") {
		value, literal = t.mapEntry(f.Column), t.literal(literal) // as text, which the bloom filter knows
	} else if _, isBool := f.Value.(bool); isBool && kind == "mixed" {
		literal = t.literal(literal)
	}
	if f.Column == "error" && f.Op == "=" && f.Value == true {
		return c.has
	}
	switch f.Op {
	case "exists":
		return c.has
	case "does-not-exist":
		return "NOT (" + c.has + ")"
	case "!=", "not-in":
		return fmt.Sprintf("(NOT (%s) OR %s %s %s)", c.has, value, strings.ReplaceAll(f.Op, "-", " "), literal)
	case "<", "<=":
		return fmt.Sprintf("(%s AND %s %s %s)", c.has, value, f.Op, literal)
	case "=", ">", ">=", "in":
		return value + " " + f.Op + " " + literal
	}
	test, ok := textTests[f.Op]
	if !ok {
		fail("%s: unknown filter %q", t.question.Name, f.Op)
	}
	return fmt.Sprintf(t.either(test[0], test[1]), value, literal)
}

func (t translator) time() string { return pick(t.dialect == otel, "Timestamp", "ts") }

func (t translator) window() string {
	second := t.either("%d000000000", "toDateTime64(%d, 9)")
	return fmt.Sprintf("%s >= "+second+" AND %s < "+second, t.time(), t.StartTime, t.time(), t.EndTime)
}

// from is the FROM and WHERE clauses. Given groups, it keeps only their spans.
func (t translator) from(groups [][]any) string {
	where := []string{t.window()}
	filters := each(slices.DeleteFunc(slices.Clone(t.Filters), term.isRelational), t.filter)
	if t.question.SQL.Where != nil {
		filters = append(filters, t.byHand(t.question.SQL.Where))
	}
	if len(filters) > 0 {
		where = append(where, "("+strings.Join(filters, " "+cmp.Or(t.FilterCombination, "AND")+" ")+")")
	}
	values := each(groups, func(key []any) any { return append(key[:len(key):len(key)], nil)[0] })
	switch {
	case len(groups) == 0 || len(t.Breakdowns) == 0:
	case len(t.Breakdowns) == 1 && !slices.Contains(values, nil):
		where = append(where, t.filter(term{Column: t.Breakdowns[0], Op: "in", Value: values}))
	default:
		where = append(where, "("+strings.Join(each(groups, func(key []any) string {
			var tests []string
			for i, v := range key {
				tests = append(tests, t.filter(term{Column: t.Breakdowns[i], Op: pick(v == nil, "does-not-exist", "="), Value: v}))
			}
			return strings.Join(tests, " AND ")
		}), " OR ")+")")
	}
	return " FROM spans WHERE " + strings.Join(where, " AND ")
}
