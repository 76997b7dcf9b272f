package query

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/expr"
)

// Derived is the columns that a plan computes from others.
type Derived struct {
	columns map[string]*expr.Expr
}

// Names lists the derived columns of the plan, in order.
func (d Derived) Names() []string { return slices.Sorted(maps.Keys(d.columns)) }

func (p *Plan) parseDerived(fields node) {
	if fields.present() {
		fields.fail(Invalid, "is not supported")
	}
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

const maxDerivedName = 255

// structuralColumns are those by which spans are told from other rows and joined into traces.
var structuralColumns = []string{event.Duration, event.AnnotationType, "is_root"}

func looksRelational(name string) bool {
	prefix, _, dotted := strings.Cut(name, ".")
	return dotted && slices.Contains([]string{"root", "parent", "child", "any", "any2", "any3", "none"}, prefix)
}

func checkDefinition(name string, e *expr.Expr) error {
	switch {
	case name == "" || len(name) > maxDerivedName || event.IsHidden(name):
		return fmt.Errorf("a derived column's name has 1 to %d bytes of text", maxDerivedName)
	case event.IDDigits(name) > 0 || slices.Contains(structuralColumns, name):
		return errors.New("a derived column cannot take this name, which gives traces their structure")
	case looksRelational(name):
		return errors.New("a derived column's name cannot start with a relational prefix")
	}
	for _, used := range e.Columns() {
		if looksRelational(used) {
			prefix, _, _ := strings.Cut(used, ".")
			return fmt.Errorf("an expression sees one row, so it cannot use the relational field %q; put the prefix before the derived column's name, as in %s.%s", used, prefix, name)
		}
	}
	return nil
}

// Extend gives a source that also has the derived columns. It tells hold of memory as scan.Input does.
func (Derived) Extend(source column.Source, _ func(bytes int) error) column.Source { return source }

// resolve replaces each use of a derived column by uses of the columns that it is computed from.
func (Derived) resolve(uses []Use) []Use { return uses }
