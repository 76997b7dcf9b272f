package expr

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/spanieldb/spaniel/backend/event"
)

func truthy(v event.Value) bool {
	if v.Kind() == event.String {
		return v.Str == "true"
	}
	return v.Bits != 0
}

func isEmpty(v event.Value) bool {
	return v.Kind() == event.Null || v.Kind() == event.String && v.Str == ""
}

func isNumber(v event.Value) bool { return v.Kind() == event.Int || v.Kind() == event.Float }

// order is a set of the ways in which two values can stand to one another.
type order uint8

const (
	less order = 1 << iota
	equal
	greater
)

// compare gives no order for null, NaN, or values of different types.
func compare(a, b event.Value) order {
	var sign int
	switch {
	case isNumber(a) && isNumber(b) && !math.IsNaN(a.Float()) && !math.IsNaN(b.Float()):
		sign = event.CompareNumbers(a, b)
	case a.Kind() == event.String && b.Kind() == event.String:
		sign = strings.Compare(a.Str, b.Str)
	case a.Kind() == event.Bool && b.Kind() == event.Bool:
		sign = cmp.Compare(a.Bits, b.Bits)
	default:
		return 0
	}
	return 1 << (sign + 1)
}

func comparison(wanted order) *function {
	return &function{least: 2, most: 2, apply: func(args []event.Value) event.Value {
		return event.BoolValue(args[0].Kind() != event.Bool && compare(args[0], args[1])&wanted != 0)
	}}
}

func isAmong(args []event.Value) event.Value {
	return event.BoolValue(slices.ContainsFunc(args[1:], func(v event.Value) bool { return compare(args[0], v) == equal }))
}

// connective gives decisive if any argument's truth is that, and otherwise its opposite.
func connective(decisive bool) *function {
	return &function{least: 1, most: many, apply: func(args []event.Value) event.Value {
		return event.BoolValue(decisive == slices.ContainsFunc(args, func(v event.Value) bool { return truthy(v) == decisive }))
	}}
}

func extreme(wanted order) *function {
	return &function{least: 1, most: many, apply: func(args []event.Value) (best event.Value) {
		for _, v := range args {
			if !isEmpty(v) && compare(v, v) == equal && (best.Kind() == event.Null || compare(v, best) == wanted) {
				best = v
			}
		}
		return best
	}}
}

// choose takes pairs of a test and a value, and then perhaps a default.
func choose(args []event.Value, passes func(event.Value) bool) event.Value {
	for ; len(args) > 1; args = args[2:] {
		if passes(args[0]) {
			return args[1]
		}
	}
	if len(args) == 1 {
		return args[0]
	}
	return event.Value{}
}

func firstTruthy(args []event.Value) event.Value { return choose(args, truthy) }

func firstNonEmpty(args []event.Value) event.Value {
	for _, v := range args {
		if !isEmpty(v) {
			return v
		}
	}
	return event.Value{}
}

var firstEqual = &function{apply: func(args []event.Value) event.Value {
	return choose(args[1:], func(key event.Value) bool { return compare(args[0], key) == equal })
}}

func buildSwitch(args []*Expr) (*Expr, error) {
	for i := 1; i+1 < len(args); i += 2 {
		if !args[i].isLiteral() {
			return nil, &argumentError{i, "needs a literal for each case"}
		}
	}
	return newCall(firstEqual, args...), nil
}
