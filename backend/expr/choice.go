package expr

import (
	"slices"

	"github.com/spanieldb/spaniel/backend/event"
)

// choose takes pairs of a test and a value, and then a default.
func choose(args []event.Value, passes func(event.Value) bool) event.Value {
	for ; len(args) > 1; args = args[2:] {
		if passes(args[0]) {
			return args[1]
		}
	}
	return args[0]
}

var (
	firstTruthy = &function{
		apply:  func(args []event.Value) event.Value { return choose(args, truthy) },
		probes: probesTruth,
	}
	firstEqual = &function{
		apply: func(args []event.Value) event.Value {
			return choose(args[1:], func(key event.Value) bool { return compare(args[0], key) == equal })
		},
		probes: probesOthers,
	}
	nonEmpty = test(func(v event.Value) bool { return !isEmpty(v) }, probesNothing)
	// nth gives the argument after the first that the first counts to, from 0.
	nth = &function{apply: func(args []event.Value) event.Value { return args[1+args[0].Int()] }, kernel: nthKernel}
)

func buildIf(args []*Expr) (*Expr, error) { return newChoice(firstTruthy, 0, args), nil }

func buildSwitch(args []*Expr) (*Expr, error) {
	for i := 1; i+1 < len(args); i += 2 {
		if !args[i].isLiteral() {
			return nil, &argumentError{i, "needs a literal for each case"}
		}
	}
	return newChoice(firstEqual, 1, args), nil
}

// newChoice makes a call whose pairs begin at an argument.
func newChoice(pick *function, start int, args []*Expr) *Expr {
	if (len(args)-start)%2 == 0 {
		args = append(args, newLiteral(event.Value{}))
	}
	lower := func(p *planner, _ *function, args []*step) *step { return p.choose(pick, start, args) }
	return newCall(&function{apply: pick.apply, lower: lower}, args...)
}

// choose plans which value each row takes apart from taking it, so that pick sees only tests and constants.
func (p *planner) choose(pick *function, start int, args []*step) *step {
	numbered, values := slices.Clone(args), []*step{}
	for i := start + 1; i <= len(args); i += 2 {
		at := min(i, len(args)-1) // the default has no test
		numbered[at], values = constantStep(event.IntValue(int64(len(values)))), append(values, args[at])
	}
	if all(values, isConstant) {
		if s := p.call(pick, args...); s.form != open {
			return s
		}
	}
	p.spend(stepBytes * len(values))
	index := p.call(pick, numbered...)
	if index.form == constant {
		return values[index.value.Int()]
	}
	return p.call(nth, append([]*step{index}, values...)...)
}

func firstNonEmpty(args []event.Value) event.Value {
	for _, v := range args {
		if !isEmpty(v) {
			return v
		}
	}
	return event.Value{}
}

func lowerCoalesce(p *planner, _ *function, args []*step) *step {
	var pairs []*step
	for _, arg := range args {
		switch present := p.call(nonEmpty, arg); {
		case present.form != constant:
			pairs = append(pairs, present, arg)
		case truthy(present.value):
			return p.choose(firstTruthy, 0, append(pairs, arg))
		}
	}
	return p.choose(firstTruthy, 0, append(pairs, null))
}
