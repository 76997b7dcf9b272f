package expr

import (
	"fmt"
	"slices"
	"strings"
)

var (
	errTooDeep  = fmt.Errorf("nests deeper than %d levels", MaxDepth)
	errTooLarge = fmt.Errorf("has more than %d terms", MaxTerms)
)

func (e *Expr) checkSize() error {
	switch {
	case e.depth > MaxDepth:
		return errTooDeep
	case e.terms > MaxTerms:
		return errTooLarge
	}
	return nil
}

// Terms measures the work of evaluating the expression: its literals, columns and calls, and the steps of its patterns.
func (e *Expr) Terms() int { return e.terms }

// DefinitionError says which named expression is wrong.
type DefinitionError struct {
	Name string
	Err  error
}

func (e *DefinitionError) Error() string { return fmt.Sprintf("%q: %v", e.Name, e.Err) }

func (e *DefinitionError) Unwrap() error { return e.Err }

// Scope is named expressions that may refer to one another. Each is parsed when it is first needed.
type Scope struct {
	// Text gives the expression that a name stands for, if there is one.
	Text func(name string) (text string, defined bool)
	// Check may refuse a definition, which it sees as it was written.
	Check func(name string, e *Expr) error

	expanded map[string]*Expr
	path     []string
}

// Expand gives what a name stands for, in terms of columns that the scope does not define, or nil if it is not defined.
// Its error is a *DefinitionError.
func (s *Scope) Expand(name string) (*Expr, error) {
	text, defined := s.Text(name)
	if e := s.expanded[name]; e != nil || !defined {
		return e, nil
	}
	if start := slices.Index(s.path, name); start >= 0 {
		return nil, &DefinitionError{name, fmt.Errorf("refers to itself: %s -> %s", strings.Join(s.path[start:], " -> "), name)}
	}
	if len(s.path) == MaxDepth {
		return nil, &DefinitionError{s.path[0], fmt.Errorf("with the derived columns that it names, %w", errTooDeep)}
	}
	e, err := Parse(text)
	if err == nil {
		err = s.Check(name, e)
	}
	if err != nil {
		return nil, &DefinitionError{name, err}
	}
	s.path = append(s.path, name)
	e, err = s.substitute(e)
	s.path = s.path[:len(s.path)-1]
	if err != nil {
		return nil, err
	}
	if err := e.checkSize(); err != nil {
		return nil, &DefinitionError{name, fmt.Errorf("with the derived columns that it names, %w", err)}
	}
	if s.expanded == nil {
		s.expanded = map[string]*Expr{}
	}
	s.expanded[name] = e
	return e, nil
}

// substitute shares the expansions that it puts in, so its work does not grow with their size.
func (s *Scope) substitute(e *Expr) (_ *Expr, err error) {
	if e.column != "" {
		definition, err := s.Expand(e.column)
		if definition == nil {
			return e, err
		}
		named := *definition
		named.depth++ // a chain of mere renamings has a depth too, in whichever order they are expanded
		return &named, nil
	}
	if e.call == nil {
		return e, nil
	}
	args := make([]*Expr, len(e.args))
	for i, arg := range e.args {
		if args[i], err = s.substitute(arg); err != nil {
			return nil, err
		}
	}
	return newCall(e.call, args...), nil
}
