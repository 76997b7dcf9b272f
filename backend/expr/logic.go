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

// test makes a function that gives a boolean for one value.
func test(passes func(event.Value) bool, probes probes) *function {
	f := unary(func(v event.Value) event.Value { return event.BoolValue(passes(v)) })
	f.probes = probes
	return f
}

var exists = test(func(v event.Value) bool { return v.Kind() != event.Null }, probesNothing)

// comparing makes a function that depends only on how its first argument compares with the others.
func comparing(most int, apply func([]event.Value) event.Value) *function {
	return &function{least: 2, most: most, apply: apply, probes: probesOthers, lower: lowerComparison}
}

func comparison(wanted order) *function {
	return comparing(2, func(args []event.Value) event.Value {
		return event.BoolValue(args[0].Kind() != event.Bool && compare(args[0], args[1])&wanted != 0)
	})
}

func isAmong(args []event.Value) event.Value {
	return event.BoolValue(slices.ContainsFunc(args[1:], func(v event.Value) bool { return compare(args[0], v) == equal }))
}

// connective gives decisive if any argument's truth is that, and otherwise its opposite.
func connective(decisive bool) *function {
	return &function{least: 1, most: many, probes: probesTruth, apply: func(args []event.Value) event.Value {
		return event.BoolValue(decisive == slices.ContainsFunc(args, func(v event.Value) bool { return truthy(v) == decisive }))
	}}
}

func extreme(wanted order) *function {
	return &function{least: 1, most: many, kernel: extremeKernel(wanted), apply: func(args []event.Value) (best event.Value) {
		for _, v := range args {
			if !isEmpty(v) && compare(v, v) == equal && (best.Kind() == event.Null || compare(v, best) == wanted) {
				best = v
			}
		}
		return best
	}}
}
