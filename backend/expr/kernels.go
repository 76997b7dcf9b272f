package expr

import (
	"math"
	"slices"

	"github.com/spanieldb/spaniel/backend/event"
)

// A kernelFunc computes a function over the floats of a block. It gives nil unless the bounds of its arguments
// prove that this has the same results as the function's apply.
type kernelFunc func(p *planner, args []*step) *step

// zip is inlined with op, so that each caller has a loop without calls.
func zip(out, a, b []float64, op func(a, b float64) float64) {
	a, b = a[:len(out)], b[:len(out)]
	for row := range out {
		out[row] = op(a[row], b[row])
	}
}

var orZero = unary(numberOrZero)

// operand is an argument of arithmetic as a numeric step without nulls, or nil.
func (p *planner) operand(s *step) *step {
	switch {
	case s.form != numeric:
		if s = p.asNumeric(p.call(orZero, s)); s == nil || s.kinds == 0 {
			return nil
		}
		return s
	case !s.sparse:
		return s
	}
	return &step{form: numeric, span: s.with(span{kinds: ints}), compute: func(r *run) []float64 {
		values, out := r.floats(s), r.newFloats()
		for row, f := range values {
			out[row] = [2]float64{f, 0}[bit(math.IsNaN(f))]
		}
		return out
	}}
}

// bound gives the span of an operation's results, with the infinities where they may not be finite.
func (op operation) bound(a, b span) span {
	result := noNumbers
	switch mayBeZero := b.low <= 0 && b.high >= 0; {
	case op.divides && mayBeZero && op.ints == nil:
		result.low, result.high = math.Inf(-1), math.Inf(1)
	case op.divides && op.ints != nil:
		result.low, result.high = min(a.low, 0), max(a.high, 0)
	default:
		for _, f := range [...]float64{op.floats(a.low, b.low), op.floats(a.low, b.high), op.floats(a.high, b.low), op.floats(a.high, b.high)} {
			result = result.with(span{low: f, high: f})
		}
	}
	if op.ints != nil {
		result.kinds = a.kinds & b.kinds & ints
	}
	if op.ints == nil || (a.kinds|b.kinds)&floats != 0 {
		result.kinds |= floats
	}
	return result
}

func (op operation) kernel(p *planner, args []*step) *step {
	operands := make([]*step, len(args))
	result := &step{form: numeric}
	for i, arg := range args {
		next := p.operand(arg)
		if operands[i] = next; next == nil || !p.spend(stepBytes) {
			return nil
		} else if i == 0 {
			result.span = next.span
			continue
		}
		s := op.bound(result.span, next.span)
		if s.kinds&ints != 0 && !s.isExact() {
			return nil
		}
		result.sparse = result.sparse || math.IsInf(s.low, 0) || math.IsInf(s.high, 0) || op.divides && next.low <= 0 && next.high >= 0
		result.span = span{clamp(s.low), clamp(s.high), s.kinds}
	}
	result.compute = func(r *run) []float64 {
		sofar, out := r.floats(operands[0]), r.newFloats()
		for _, next := range operands[1:] {
			op.vector(out, sofar, r.floats(next))
			sofar = out
		}
		if result.sparse {
			for row, f := range out {
				out[row] = f + (f - f) // an infinity becomes NaN
			}
		}
		return sofar
	}
	return result
}

func clamp(f float64) float64 { return max(-math.MaxFloat64, min(f, math.MaxFloat64)) }

// extremeKernel is for MIN and MAX.
func extremeKernel(wanted order) kernelFunc {
	return func(p *planner, args []*step) *step {
		if args = p.allNumeric(args); args == nil {
			return nil
		}
		result := &step{form: numeric, span: spanOfAll(args), sparse: all(args, func(s *step) bool { return s.sparse })}
		result.compute = func(r *run) []float64 {
			out := r.newFloats()
			copy(out, r.floats(args[0]))
			for _, arg := range args[1:] {
				for row, f := range r.floats(arg) {
					best := out[row]
					out[row] = [2]float64{best, f}[bit(math.IsNaN(best))|bit(order(bit(f < best))*less|order(bit(f > best))*greater == wanted)]
				}
			}
			return out
		}
		return result
	}
}

func spanOfAll(steps []*step) span {
	s := noNumbers
	for _, other := range steps {
		s = s.with(other.span)
	}
	return s
}

func nthKernel(p *planner, args []*step) *step {
	values := p.allNumeric(args[1:])
	if values == nil {
		return nil
	}
	index := p.asNumeric(args[0])
	sparse := slices.ContainsFunc(values, func(s *step) bool { return s.sparse })
	result := &step{form: numeric, span: spanOfAll(values), sparse: sparse}
	if result.kinds == 0 {
		return null
	}
	result.compute = func(r *run) []float64 {
		choices := make([][]float64, len(values))
		for i, s := range values {
			choices[i] = r.floats(s)
		}
		out := r.newFloats()
		if index == nil { // it is open
			l := r.listing(args[0])
			for row, code := range l.codes {
				out[row] = choices[l.values[code].Int()][row]
			}
			return out
		}
		for row, i := range r.floats(index) {
			out[row] = choices[int(i)][row]
		}
		return out
	}
	return result
}

// rising makes a function of one number, which is null for anything else. Its results are of one kind, or null where
// on gives NaN or an infinity. on must never fall as its argument rises, and only the ends of its range may be null.
func rising(kind event.Kind, on func(float64) float64) *function {
	result := span{kinds: 1 << kind}
	f := unary(func(v event.Value) event.Value {
		if v = number(v); !v.IsFinite() {
			return event.Value{}
		}
		r := on(v.Float())
		if kind == event.Int && !(r >= -(1<<63) && r < 1<<63) {
			return event.Value{}
		}
		return result.valueOf(r)
	})
	f.kernel = func(_ *planner, args []*step) *step {
		from := args[0]
		if from.form != numeric {
			return nil
		}
		s := &step{form: numeric, span: span{on(from.low), on(from.high), result.kinds}, sparse: from.sparse}
		if !s.isExact() && kind == event.Int {
			return nil
		} else if !finite(s.low).IsFinite() || !finite(s.high).IsFinite() {
			s.low, s.high, s.sparse = -math.MaxFloat64, math.MaxFloat64, true
		}
		s.compute = func(r *run) []float64 {
			values, out := r.floats(from), r.newFloats()
			for row, f := range values {
				result := on(f)
				out[row] = result + (result - result) + (f - f) // NaN stays, and an infinity becomes it
			}
			return out
		}
		return s
	}
	return f
}
