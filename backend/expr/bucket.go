package expr

import (
	"math"
	"strconv"

	"github.com/spanieldb/spaniel/backend/event"
)

// bins cuts the numbers from low to high into stretches of one size, which are numbered from origin.
type bins struct{ size, origin, low, high float64 }

// The numbers of the bins outside the bounds.
const (
	belowLow  = math.MinInt64
	aboveHigh = math.MaxInt64
)

// buildBucket numbers each row's bin and then names it, so that a name is made once for a bin.
func buildBucket(args []*Expr) (*Expr, error) {
	settings := []float64{0, math.Inf(-1), math.Inf(1)}
	for i, arg := range args[1:] {
		if !isNumber(arg.literal) {
			return nil, &argumentError{i + 1, "needs literal numbers for its size and bounds"}
		}
		settings[i] = arg.literal.Float()
	}
	b := bins{size: settings[0], low: settings[1], high: settings[2]}
	if len(args) > 2 {
		b.origin = b.low
	}
	switch {
	case b.size <= 0:
		return nil, &argumentError{1, "needs a size above 0"}
	case b.high <= b.low:
		return nil, &argumentError{3, "needs a maximum above its minimum"}
	}
	return newCall(unary(b.label), newCall(unary(b.find), args[0])), nil
}

func (b bins) isWhole() bool { return b.size == math.Trunc(b.size) && b.origin == math.Trunc(b.origin) }

func (b bins) find(v event.Value) event.Value {
	if v = number(v); !v.IsFinite() {
		return event.Value{}
	}
	x := v.Float()
	switch {
	case x < b.low:
		return event.IntValue(belowLow)
	case x > b.high:
		return event.IntValue(aboveHigh)
	}
	place, slack := (x-b.origin)/b.size, 0.0
	if !b.isWhole() { // 0.3 / 0.1 is just under 3
		slack = (math.Abs(x) + math.Abs(b.origin)) / b.size * 1e-15
	}
	bin := math.Floor(place + slack)
	if x == b.high {
		bin = math.Ceil(place-slack) - 1
	}
	if !(math.Abs(bin) < 1<<53) {
		return event.Value{}
	}
	return event.IntValue(int64(bin))
}

func (b bins) label(bin event.Value) event.Value {
	text := func(f float64) string { return event.FloatValue(f).Text() }
	switch {
	case bin.Kind() == event.Null:
		return bin
	case bin.Int() == belowLow:
		return event.StringValue("< " + text(b.low))
	case bin.Int() == aboveHigh:
		return event.StringValue("> " + text(b.high))
	}
	return event.StringValue(text(b.edge(bin.Float())) + " - " + text(min(b.edge(bin.Float()+1), b.high)))
}

// edge is where a bin begins, with no more decimals than the size and the origin have.
func (b bins) edge(bin float64) float64 {
	edge, _ := strconv.ParseFloat(strconv.FormatFloat(b.origin+float64(bin*b.size), 'f', max(decimals(b.size), decimals(b.origin)), 64), 64)
	return edge
}

func decimals(f float64) int {
	text := strconv.FormatFloat(f, 'f', -1, 64)
	for i := range text {
		if text[i] == '.' {
			return len(text) - i - 1
		}
	}
	return 0
}
