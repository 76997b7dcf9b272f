package query

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// IsRoot is the column that says whether a row is a span without a parent.
const IsRoot = "is_root"

const (
	prefixes = `(?:root|parent|child|any[23]?|none)\.`
	escape   = "self."
)

var (
	prefixed = regexp.MustCompile(`^` + prefixes)
	reserved = regexp.MustCompile(`^(?:self\.)*(?:` + prefixes + `|` + IsRoot + `$)`)
)

// IsRelational reports whether a specification means a field of another span by a name.
func IsRelational(name string) bool { return prefixed.MatchString(name) }

// Escape gives the name by which a specification reaches a stored column.
func Escape(stored string) string {
	if reserved.MatchString(stored) {
		return escape + stored
	}
	return stored
}

// Unescape is the inverse of Escape.
func Unescape(name string) string {
	if stored, ok := strings.CutPrefix(name, escape); ok && reserved.MatchString(stored) {
		return stored
	}
	return name
}

// Relations is what a plan asks of other spans of a row's trace.
type Relations []Relation

// Relation is what a plan asks with one prefix. Of the spans that it relates to a row, those that pass Filters match,
// and the earliest of these gives the values of Columns.
type Relation struct {
	Prefix string
	// The row's column RowID must equal the span's column SpanID. They are empty if any span of the trace will do.
	RowID, SpanID string
	// Filters and Columns name the span's columns, without the prefix.
	Filters []Filter
	Columns []string
}

// Marker is the column that a row has if a span matches. The plan's filter tests it in place of the relation's.
func (r *Relation) Marker() string { return event.Hidden + r.Prefix }

func (rs *Relations) with(prefix string) *Relation {
	if i := slices.IndexFunc(*rs, func(r Relation) bool { return r.Prefix == prefix }); i >= 0 {
		return &(*rs)[i]
	}
	r := Relation{Prefix: prefix}
	switch prefix {
	case "parent.":
		r.RowID, r.SpanID = event.ParentID, event.SpanID
	case "child.":
		r.RowID, r.SpanID = event.SpanID, event.ParentID
	}
	*rs = append(*rs, r)
	return &(*rs)[len(*rs)-1]
}

// cutPrefix reads a column's name. The prefix is empty unless it is relational.
func cutPrefix(n node) (prefix, name string) {
	name, _ = n.value.(string)
	if prefix = prefixed.FindString(name); prefix != "" && prefix == name {
		n.fail(Invalid, "%q must be followed by a column's name", name)
	}
	return prefix, name[len(prefix):]
}

// parseRelations runs once the rest of a specification has been read, before parseDerived.
func (p *Plan) parseRelations(spec node) {
	for _, n := range spec.field("calculations").items(MaxListItems) {
		refuseRelational(n, "in a calculation or its filters")
	}
	for _, n := range spec.field("filters").items(MaxListItems) {
		p.relateFilter(n)
	}
	p.Filter.Group = slices.DeleteFunc(p.Filter.Group, func(f Filter) bool { return f.Condition != nil && IsRelational(f.Condition.Column) })
	for _, r := range p.Relations {
		p.Filter.Group = append(p.Filter.Group, Filter{Condition: NewCondition(r.Marker(), Exists, r.Prefix == "none.")})
	}
	for _, n := range spec.field("breakdowns").items(MaxListItems) {
		p.relateBreakdown(n)
	}
}

func (p *Plan) relateFilter(n node) {
	switch prefix, name := cutPrefix(n.field("column")); {
	case prefix == "":
		refuseRelational(n, "in a nested group of filters")
	case p.Filter.Any:
		refuseRelational(n, "in filters that are combined with OR")
	default: // it is read again, since what a value means depends on the column
		bare := maps.Clone(as[map[string]any](n, "an object"))
		bare["column"], n.value = name, bare
		r := p.Relations.with(prefix)
		r.Filters = append(r.Filters, Filter{Condition: parseCondition(n)})
	}
}

func (p *Plan) relateBreakdown(n node) {
	prefix, name := cutPrefix(n)
	if prefix == "" {
		return
	}
	switch r := p.Relations.with(prefix); {
	case prefix == "none.":
		n.fail(Invalid, "%q cannot be a breakdown, since none. finds no span", n.value)
	case strings.HasPrefix(prefix, "any") && len(r.Filters) == 0:
		n.fail(Invalid, "%q needs a filter with the prefix %s to choose its span", n.value, prefix)
	case !slices.Contains(r.Columns, name):
		r.Columns = append(r.Columns, name)
	}
}

// refuseRelational looks at the column of a calculation or a filter, and at those of all the filters within it.
func refuseRelational(n node, where string) {
	if name, _ := n.field("column").value.(string); IsRelational(name) {
		n.field("column").fail(Invalid, "the relational field %q cannot be used %s; a stored column of that name is %q", name, where, Escape(name))
	}
	for _, member := range n.field("filters").items(MaxListItems) {
		if *n.fault == nil {
			refuseRelational(member, where)
		}
	}
}

// Unrelated selects the rows that the plan would if every relational filter passed, and reads only the rows' own columns.
func (p *Plan) Unrelated() *Plan {
	own := *p
	own.Relations = nil
	own.Breakdowns = slices.DeleteFunc(slices.Clone(p.Breakdowns), IsRelational)
	own.Filter.Group = slices.DeleteFunc(slices.Clone(p.Filter.Group), func(f Filter) bool {
		return f.Condition != nil && p.Relations.marks(f.Condition.Column)
	})
	return &own
}

// Asked is a plan with what the specification asks of a relation's spans, over all datasets and all time.
func (p *Plan) Asked(r *Relation) *Plan {
	return &Plan{Grid: column.Grid{End: column.EverySecond.End}, Filter: Filter{Group: r.Filters}, Breakdowns: r.Columns, Derived: p.Derived}
}

// Matching selects the spans that match a relation.
func (p *Plan) Matching(r *Relation) *Plan {
	matching := p.Asked(r)
	group := []Filter{{Condition: NewCondition(event.AnnotationType, Exists, true)}, {Condition: NewCondition(event.Duration, Exists, false)}}
	if r.Prefix == "root." {
		group = append(group, Filter{Condition: NewCondition(event.ParentID, Exists, true)})
	}
	matching.Filter.Group = slices.Concat(group, r.Filters)
	return matching
}

func (rs Relations) marks(name string) bool {
	return slices.ContainsFunc(rs, func(r Relation) bool { return r.Marker() == name })
}

// resolve replaces each use of a relational field by uses of the columns that it reads.
func (rs Relations) resolve(uses []Use) []Use {
	if len(rs) == 0 {
		return uses
	}
	uses = slices.DeleteFunc(uses, func(u Use) bool { return rs.marks(u.Column) || IsRelational(u.Column) })
	for i := range rs {
		for _, use := range new(Plan).Asked(&rs[i]).Uses() {
			if !slices.ContainsFunc(uses, func(u Use) bool { return u.Column == use.Column }) {
				uses = append(uses, use)
			}
		}
	}
	return uses
}
