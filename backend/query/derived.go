package query

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/expr"
)

// Limits of derived columns, beside those of one expression.
const (
	MaxDerivedName = 255
	// MaxDerivedTerms is for all the derived columns of a query together, each with those that it names written out.
	MaxDerivedTerms = 5 * expr.MaxTerms
)

// Derived is the columns that a plan computes from others: its inline ones, and the stored ones that it names.
type Derived struct {
	columns map[string]expr.Definition
}

// Names lists the derived columns, in order.
func (d Derived) Names() []string { return slices.Sorted(maps.Keys(d.columns)) }

// inlineField is an item of calculated_fields.
type inlineField struct{ name, expression node }

// parseDerived runs once all the plan's uses of columns are known.
func (p *Plan) parseDerived(fields node) {
	inline := map[string]inlineField{}
	var uses []Use
	for _, n := range fields.items(MaxListItems) {
		f := inlineField{n.only("name", "expression").field("name"), n.field("expression").required()}
		name := f.name.column()
		if _, repeated := inline[name]; repeated {
			f.name.fail(Invalid, "%q is the name of an earlier field", name)
		} else if err := checkDerivedName(name); err != nil {
			f.name.fail(Invalid, "%v", err)
		}
		inline[name], uses = f, append(uses, Use{name, fields.path})
	}
	if len(inline) == 0 && len(p.Options.Stored) == 0 || *fields.fault != nil {
		return
	}
	scope := expr.Scope{Check: checkDefinition, Text: func(name string) (string, bool) {
		if f, ok := inline[name]; ok {
			return f.expression.text(), true
		}
		text, defined := p.Options.Stored[name]
		return text, defined
	}}
	p.Derived.columns = map[string]expr.Definition{}
	terms := 0
	for _, use := range append(uses, p.Relations.resolve(p.Uses())...) {
		e, err := scope.Expand(use.Column)
		if wrong, ok := errors.AsType[*expr.DefinitionError](err); ok {
			if f, isInline := inline[wrong.Name]; isInline {
				f.expression.fail(Invalid, "%v", wrong.Err)
			}
			node{path: use.Field, fault: fields.fault}.fail(Invalid, "the stored derived column %v", wrong)
			return
		}
		if _, known := p.Derived.columns[use.Column]; known || e == nil {
			continue
		}
		if terms += e.Terms(); terms > MaxDerivedTerms {
			fields.fail(Invalid, "the query's derived columns have more than %d terms in all", MaxDerivedTerms)
			return
		}
		p.Derived.columns[use.Column] = expr.Definition{Expr: e, Measured: p.onlyMeasures(use.Column)}
	}
}

// onlyMeasures reports whether calculations read a column as numbers, and no breakdown groups by it.
func (p *Plan) onlyMeasures(name string) bool {
	return !slices.Contains(p.Breakdowns, name) &&
		slices.ContainsFunc(p.Calculations, func(c Calculation) bool { return c.Column == name && c.Op != Count && c.Op != CountDistinct })
}

// CheckStored refuses derived columns, given as name to expression, if a query could not use one of them.
// Its error is an *expr.DefinitionError, which names that one.
func CheckStored(stored map[string]string) error {
	scope := expr.Scope{Check: checkDefinition, Text: func(name string) (string, bool) {
		text, defined := stored[name]
		return text, defined
	}}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if _, err := scope.Expand(name); err != nil {
			return err
		}
	}
	return nil
}

func checkDerivedName(name string) error {
	switch {
	case name == "" || len(name) > MaxDerivedName || event.IsHidden(name):
		return fmt.Errorf("a derived column's name has 1 to %d bytes of text", MaxDerivedName)
	case event.IDDigits(name) > 0 || name == event.Duration || name == event.AnnotationType || name == IsRoot:
		return fmt.Errorf("a derived column cannot hide %s, on which traces depend", name)
	case Escape(name) != name:
		return errors.New("a derived column's name cannot look like that of a relational field")
	}
	return nil
}

func checkDefinition(name string, e *expr.Expr) error {
	for _, used := range e.Columns() {
		if IsRelational(used) {
			return fmt.Errorf("an expression sees one row, so it cannot use the relational field %q; put the prefix before the derived column, as in %q",
				used, prefixed.FindString(used)+name)
		}
	}
	return checkDerivedName(name)
}

// Extend gives a source that also has the derived columns, and a function that gives back their memory.
func (d Derived) Extend(source column.Source, reading expr.Reading) (_ column.Source, done func()) {
	if len(d.columns) == 0 {
		return source, func() {}
	}
	extended := expr.NewSource(source, d.columns, reading)
	return extended, extended.Close
}

// resolve replaces the uses of derived columns by uses of the columns that they are computed from.
// It does so for those without a use too, since whole rows show them.
func (d Derived) resolve(uses []Use) []Use {
	uses = slices.DeleteFunc(uses, func(u Use) bool { return d.columns[u.Column].Expr != nil })
	seen := map[string]bool{}
	for _, u := range uses {
		seen[u.Column] = true
	}
	for _, name := range d.Names() {
		for _, stored := range d.columns[name].Columns() {
			if !seen[stored] && !event.IsHidden(stored) {
				seen[stored], uses = true, append(uses, Use{stored, "calculated_fields"})
			}
		}
	}
	return uses
}
