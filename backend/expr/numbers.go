package expr

import (
	"math"
	"strconv"
	"strings"

	"github.com/spanieldb/spaniel/backend/event"
)

// parseNumber reads a decimal number, which may have a sign and an exponent. Any other text is null.
func parseNumber(s string) event.Value {
	if s == "" || strings.Trim(s, "0123456789+-.eE") != "" {
		return event.Value{}
	}
	if i, err := strconv.ParseInt(s, 10, 64); err == nil {
		return event.IntValue(i)
	}
	if f, err := strconv.ParseFloat(s, 64); err == nil {
		return event.FloatValue(f)
	}
	return event.Value{}
}

// number gives the number that a value is or spells, or null.
func number(v event.Value) event.Value {
	if isNumber(v) {
		return v
	}
	return parseNumber(v.Str)
}

func numberOrZero(v event.Value) event.Value {
	if v = number(v); v.Kind() == event.Null {
		return event.IntValue(0)
	}
	return v
}

// finite makes null of NaN and the infinities.
func finite(f float64) event.Value {
	if v := event.FloatValue(f); v.IsFinite() {
		return v
	}
	return event.Value{}
}

// operation is one step of arithmetic. Where ints is missing or is not exact, floats decides.
type operation struct {
	ints   func(a, b int64) (_ int64, exact bool)
	floats func(a, b float64) float64
}

var (
	add = operation{
		func(a, b int64) (int64, bool) { return a + b, (a+b > a) == (b > 0) },
		func(a, b float64) float64 { return a + b },
	}
	subtract = operation{
		func(a, b int64) (int64, bool) { return a - b, (a-b < a) == (b > 0) },
		func(a, b float64) float64 { return a - b },
	}
	multiply = operation{
		func(a, b int64) (int64, bool) { return a * b, math.Abs(float64(a)*float64(b)-float64(a*b)) < 1<<62 },
		func(a, b float64) float64 { return a * b },
	}
	divide    = operation{floats: func(a, b float64) float64 { return a / b }}
	remainder = operation{
		func(a, b int64) (int64, bool) {
			if b == 0 {
				return 0, false
			}
			return a % b, true
		},
		math.Mod,
	}
)

func (op operation) on(a, b event.Value) event.Value {
	if op.ints != nil && a.Kind() == event.Int && b.Kind() == event.Int {
		if i, exact := op.ints(a.Int(), b.Int()); exact {
			return event.IntValue(i)
		}
	}
	return finite(op.floats(a.Float(), b.Float()))
}

func arithmetic(op operation, most int) *function {
	least := 2
	if most == many {
		least = 1
	}
	return &function{least: least, most: most, apply: func(args []event.Value) event.Value {
		result := numberOrZero(args[0])
		for _, v := range args[1:] {
			if result = op.on(result, numberOrZero(v)); result.Kind() == event.Null {
				break
			}
		}
		if !result.IsFinite() {
			return event.Value{}
		}
		return result
	}}
}

func log10(v event.Value) event.Value { return finite(math.Log10(numberOrZero(v).Float())) }

func toInt(v event.Value) event.Value {
	if v = numberOrZero(v); v.Kind() == event.Int {
		return v
	}
	if f := v.Float(); f >= -(1<<63) && f < 1<<63 {
		return event.IntValue(int64(f))
	}
	return event.Value{}
}
