package expr

import (
	"cmp"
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
	// vector is floats for each row.
	vector  func(out, a, b []float64)
	divides bool
}

func plus(a, b float64) float64  { return a + b }
func minus(a, b float64) float64 { return a - b }
func times(a, b float64) float64 { return a * b }
func over(a, b float64) float64  { return a / b }

func modulo(a, b float64) float64 {
	if i, j := int64(a), int64(b); max(math.Abs(a), math.Abs(b)) < exactInts && float64(i) == a && float64(j) == b && j != 0 {
		return float64(i % j) // which is many times faster
	}
	return math.Mod(a, b)
}

var (
	add = operation{floats: plus, vector: func(out, a, b []float64) { zip(out, a, b, plus) },
		ints: func(a, b int64) (int64, bool) { return a + b, (a+b > a) == (b > 0) }}
	subtract = operation{floats: minus, vector: func(out, a, b []float64) { zip(out, a, b, minus) },
		ints: func(a, b int64) (int64, bool) { return a - b, (a-b < a) == (b > 0) }}
	multiply = operation{floats: times, vector: func(out, a, b []float64) { zip(out, a, b, times) },
		ints: func(a, b int64) (int64, bool) { return a * b, math.Abs(float64(a)*float64(b)-float64(a*b)) < 1<<62 }}
	divide    = operation{floats: over, vector: func(out, a, b []float64) { zip(out, a, b, over) }, divides: true}
	remainder = operation{floats: modulo, vector: func(out, a, b []float64) { zip(out, a, b, modulo) }, divides: true,
		ints: func(a, b int64) (int64, bool) { return a % cmp.Or(b, 1), b != 0 }}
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
	return &function{least: least, most: most, kernel: op.kernel, apply: func(args []event.Value) event.Value {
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

// cast makes INT or FLOAT, for which what is no number is 0.
func cast(kind event.Kind, on func(float64) float64) *function {
	convert := rising(kind, on)
	f := unary(func(v event.Value) event.Value {
		if v = numberOrZero(v); v.Kind() == event.Int && kind == event.Int {
			return v // a float might round it
		}
		return convert.apply([]event.Value{v})
	})
	f.kernel = func(p *planner, args []*step) *step {
		if from := p.operand(args[0]); from != nil {
			return convert.kernel(p, []*step{from})
		}
		return nil
	}
	return f
}
