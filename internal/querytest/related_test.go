package querytest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

var prefixes = []string{"root.", "parent.", "child.", "any.", "any2.", "any3.", "none."}

func init() {
	for name, digits := range maps.Clone(idDigits) {
		for _, prefix := range prefixes {
			idDigits[prefix+name] = digits
		}
	}
}

// relate gives some queries relational fields, and some is_root.
func (a asker) relate(q *request) {
	if !a.oneIn(4) {
		return
	}
	a.rows, a.columns = a.rows[:min(len(a.rows), 500)], append(slices.Clone(a.columns), "is_root")
	for _, widen := range q.widenings {
		a.rows = widen(a.rows)
	}
	for _, field := range q.CalculatedFields {
		a.columns = append(a.columns, slices.Repeat([]string{field["name"]}, 10)...)
	}
	a.rows = markRoots(a.rows)
	var all relations
	switch a.IntN(12) {
	case 0:
		q.Filters = append(q.Filters, filter{Column: "is_root", Op: pick(a.dice, "=", "!="), Value: a.oneIn(2)})
	case 1:
		q.Breakdowns = append(q.Breakdowns, "is_root")
	case 2:
		q.Calculations = append(q.Calculations, calculation{Op: "COUNT_DISTINCT", Column: "is_root"})
	}
	for _, i := range a.Perm(len(prefixes))[:pick(a.dice, 1, 1, 1, 2, 3)] {
		r := relation{prefix: prefixes[i]}
		for q.Combination != "OR" && len(r.filters) < 2 && a.oneIn(2+len(r.filters)) {
			r.filters = append(r.filters, a.filter(r.filters))
		}
		if q.Combination != "OR" && len(r.filters) == 0 && a.oneIn(2) { // most random filters leave no rows
			r.filters = []filter{{Column: "duration_ms", Op: pick(a.dice, "<", ">"), Value: pick(a.dice, 0.5, 3.5, 20.5)}}
		}
		if r.prefix == "none." {
			witness := slices.IndexFunc(a.rows, r.matches)
			if witness < 0 || len(r.filters) == 0 {
				continue
			}
			r.witness = a.rows[witness]
		} else if len(r.filters) > 0 || !strings.HasPrefix(r.prefix, "any") {
			for range pick(a.dice, 0, 1, 1, 2) {
				r.columns = append(r.columns, pick(a.dice, a.column(), a.column(), "serial"))
			}
		}
		for _, f := range r.filters {
			f.Column = r.prefix + f.Column
			q.Filters = append(q.Filters, f)
		}
		for _, name := range r.columns {
			q.Breakdowns = append(q.Breakdowns, r.prefix+name)
		}
		all = append(all, r)
	}
	q.widenings = append(q.widenings, all.widen)
}

func isSpan(r row) bool {
	return r.fields["trace.trace_id"] != nil && r.fields["duration_ms"] != nil && r.fields["meta.annotation_type"] == nil
}

func markRoots(rows []row) (marked []row) {
	for _, r := range rows {
		r.fields = maps.Clone(r.fields)
		r.fields["is_root"] = isSpan(r) && r.fields["trace.parent_id"] == nil
		marked = append(marked, r)
	}
	return marked
}

// relation is what a query asks with one prefix, which the filters and columns lack.
type relation struct {
	prefix  string
	filters []filter
	columns []string
	witness row
}

func (rel relation) matches(r row) bool {
	return isSpan(r) && !slices.ContainsFunc(rel.filters, func(f filter) bool { return !f.keeps(r) })
}

func (rel relation) links(r, span row) bool {
	same := func(a, b any) bool { return a != nil && b != nil && textOf(a) == textOf(b) }
	switch rel.prefix {
	case "root.":
		return span.fields["trace.parent_id"] == nil
	case "parent.":
		return same(r.fields["trace.parent_id"], span.fields["trace.span_id"])
	case "child.":
		return same(r.fields["trace.span_id"], span.fields["trace.parent_id"])
	}
	return true
}

// earlier orders spans by time, and then by their values: a missing one first, by text, and a string before what it spells.
func (rel relation) earlier(a, b row) int {
	order := cmp.Or(cmp.Compare(a.second, b.second), cmp.Compare(a.nanos, b.nanos))
	for _, name := range rel.columns {
		key := func(r row) []string {
			switch v := r.fields[name].(type) {
			case nil:
				return nil
			case string:
				return []string{v}
			default:
				return []string{textOf(v), "typed"}
			}
		}
		order = cmp.Or(order, slices.Compare(key(a), key(b)))
	}
	return order
}

// join gives, for each row, the earliest span that matches, or nil.
func (rel relation) join(rows []row) (related []*row) {
	matching := map[string][]row{} // by trace
	for _, r := range rows {
		if rel.matches(r) {
			trace := textOf(r.fields["trace.trace_id"])
			matching[trace] = append(matching[trace], r)
		}
	}
	for _, spans := range matching {
		slices.SortFunc(spans, rel.earlier)
	}
	for _, r := range rows {
		var first *row
		if trace := r.fields["trace.trace_id"]; trace != nil {
			spans := matching[textOf(trace)]
			if i := slices.IndexFunc(spans, func(span row) bool { return rel.links(r, span) }); i >= 0 {
				first = &spans[i]
			}
		}
		related = append(related, first)
	}
	return related
}

type relations []relation

// widen drops the rows that fail a relation's filters, and gives the others the fields of their related spans,
// which pass those filters. For none. they get the fields of a witness, which passes them too.
func (all relations) widen(rows []row) (widened []row) {
	rows = markRoots(rows)
	var related [][]*row
	for _, rel := range all {
		related = append(related, rel.join(rows))
	}
	for i, r := range rows {
		keeps, added := true, map[string]any{}
		for k, rel := range all {
			span := related[k][i]
			if rel.prefix == "none." {
				keeps, span = keeps && span == nil, &rel.witness
			} else if span == nil {
				keeps = keeps && len(rel.filters) == 0
				continue
			}
			for _, name := range rel.columns {
				added[rel.prefix+name] = span.fields[name]
			}
			for _, f := range rel.filters {
				added[rel.prefix+f.Column] = span.fields[f.Column]
			}
		}
		if maps.Copy(r.fields, added); keeps {
			widened = append(widened, r)
		}
	}
	return widened
}
