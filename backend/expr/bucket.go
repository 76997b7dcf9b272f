package expr

import (
	"math"
	"strconv"
	"strings"

	"github.com/spanieldb/spaniel/backend/event"
)

// bins cuts the numbers from low to high into stretches of one size, which are numbered from origin.
type bins struct {
	size, origin, low, high float64
	// last is the number of the bin that ends at high. What is above high has the next number, and what is below low has -1.
	last float64
	// slack, times a number's size, is by how much rounding may have put it below its bin: 0.3 / 0.1 is just under 3.
	slack float64
}

// buildBucket numbers each row's bin and then names it, so that a name is made once for a bin.
func buildBucket(args []*Expr) (*Expr, error) {
	settings := []float64{0, math.Inf(-1), math.Inf(1)}
	for i, arg := range args[1:] {
		if !isNumber(arg.literal) {
			return nil, &argumentError{i + 1, "needs literal numbers for its size and bounds"}
		}
		settings[i] = arg.literal.Float()
	}
	b := &bins{size: settings[0], low: settings[1], high: settings[2]}
	if len(args) > 2 {
		b.origin = b.low
	}
	switch {
	case b.size <= 0:
		return nil, &argumentError{1, "needs a size above 0"}
	case b.high <= b.low:
		return nil, &argumentError{3, "needs a maximum above its minimum"}
	}
	if b.size != math.Trunc(b.size) || b.origin != math.Trunc(b.origin) {
		b.slack = 1e-15 / b.size
	}
	if b.last = math.Inf(1); len(args) > 3 {
		b.last = max(math.Ceil((b.high-b.origin)/b.size-b.slackAt(b.high))-1, 0)
	}
	return newCall(unary(b.label), newCall(rising(event.Int, b.find), args[0])), nil
}

func (b *bins) slackAt(x float64) float64 {
	return float64((math.Abs(x) + math.Abs(b.origin)) * b.slack)
}

// find gives NaN for a bin so far out that floats cannot tell it from the next.
func (b *bins) find(x float64) float64 {
	bin := min(math.Floor((x-b.origin)/b.size+b.slackAt(x)), b.last)
	if x < b.low {
		return -1
	} else if x > b.high {
		bin = b.last + 1
	}
	if math.Abs(bin) >= exactInts {
		return math.NaN()
	}
	return bin
}

func (b *bins) label(bin event.Value) event.Value {
	text := func(f float64) string { return event.FloatValue(f).Text() }
	switch {
	case bin.Kind() == event.Null:
		return bin
	case bin.Int() < 0 && !math.IsInf(b.low, 0):
		return event.StringValue("< " + text(b.low))
	case bin.Float() > b.last:
		return event.StringValue("> " + text(b.high))
	}
	return event.StringValue(text(b.edge(bin.Float())) + " - " + text(min(b.edge(bin.Float()+1), b.high)))
}

// edge is where a bin begins, with no more decimals than the size and the origin have.
func (b *bins) edge(bin float64) float64 {
	edge, _ := strconv.ParseFloat(strconv.FormatFloat(b.origin+float64(bin*b.size), 'f', max(decimals(b.size), decimals(b.origin)), 64), 64)
	return edge
}

func decimals(f float64) int {
	_, fraction, _ := strings.Cut(strconv.FormatFloat(f, 'f', -1, 64), ".")
	return len(fraction)
}
