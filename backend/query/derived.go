package query

import "github.com/spanieldb/spaniel/backend/column"

// Derived is the columns that a plan computes from others.
type Derived struct{}

func (p *Plan) parseDerived(fields node) {
	if fields.present() {
		fields.fail(Invalid, "is not supported")
	}
}

// Extend gives a source that also has the derived columns. It tells hold of memory as scan.Input does.
func (Derived) Extend(source column.Source, _ func(bytes int) error) column.Source { return source }

// resolve replaces each use of a derived column by uses of the columns that it is computed from.
func (Derived) resolve(uses []Use) []Use { return uses }
