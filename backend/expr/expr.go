// Package expr is the language of derived columns and formulas: its syntax, and what its functions mean.
package expr

import (
	"slices"

	"github.com/spanieldb/spaniel/backend/event"
)

// Expr is a literal, a column or a call. It never changes, so it is safe for concurrent use.
type Expr struct {
	literal event.Value
	column  string
	call    *function
	args    []*Expr

	terms, depth int // of the whole tree
}

func newLiteral(v event.Value) *Expr { return &Expr{literal: v, terms: 1, depth: 1} }

func newColumn(name string) *Expr { return &Expr{column: name, terms: 1, depth: 1} }

func newCall(f *function, args ...*Expr) *Expr {
	e := &Expr{call: f, args: args, terms: 1 + f.extraTerms}
	for _, arg := range args {
		e.terms, e.depth = e.terms+arg.terms, max(e.depth, arg.depth)
	}
	e.depth++
	return e
}

// HasPattern reports whether a regular expression is part of it.
func (e *Expr) HasPattern() bool {
	return e.call != nil && e.call.extraTerms > 0 || slices.ContainsFunc(e.args, (*Expr).HasPattern)
}

func (e *Expr) isLiteral() bool { return e.call == nil && e.column == "" }

// Columns lists the columns that the expression reads, each once, in order of name.
// The functions that give a row's times read columns for which event.IsHidden is true.
func (e *Expr) Columns() []string {
	names := e.appendColumns(nil)
	slices.Sort(names)
	return slices.Compact(names)
}

func (e *Expr) appendColumns(names []string) []string {
	if e.column != "" {
		return append(names, e.column)
	}
	for _, arg := range e.args {
		names = arg.appendColumns(names)
	}
	return names
}

// Eval computes the expression for one row, whose columns are null where it has none.
func (e *Expr) Eval(column func(name string) event.Value) event.Value {
	switch {
	case e.column != "":
		return column(e.column).As(event.Builtin)
	case e.call == nil:
		return e.literal
	}
	args := make([]event.Value, len(e.args))
	for i, arg := range e.args {
		args[i] = arg.Eval(column)
	}
	return e.call.apply(args)
}
