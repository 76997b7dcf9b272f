package expr

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/kernel"
)

// A function that only compares a number with constants gives one answer for all numbers between two of them.
// So such an argument becomes a code for its class, and the function is applied to one member of each class.

// probes gives the numbers that a function compares its argument i with, if it does nothing else with it.
type probes func(args []*step, i int) (cuts []float64, only bool)

func probesNothing([]*step, int) ([]float64, bool) { return nil, true }

func probesTruth([]*step, int) ([]float64, bool) { return []float64{0}, true }

// probesOthers is for a function that compares its arguments with one another.
func probesOthers(args []*step, i int) (cuts []float64, only bool) {
	for j, other := range args {
		if j != i && other.form != constant {
			return nil, false
		} else if other.value.IsFinite() {
			cuts = append(cuts, other.value.Float())
		}
	}
	return cuts, true
}

func (p *planner) classifyProbed(f *function, args []*step) []*step {
	classified := slices.Clone(args)
	for i, arg := range args {
		if arg.form == numeric {
			if cuts, only := f.probes(args, i); only {
				classified[i] = p.classify(arg, cuts)
			}
		}
	}
	return classified
}

// classOf is 0 for null, 1 below the first cut, 2 at it, 3 between it and the next, and so on.
func classOf(f float64, cuts []float64) uint32 {
	below, found := slices.BinarySearch(cuts, f)
	return bit(!math.IsNaN(f)) + 2*uint32(below) + bit(found)
}

func (p *planner) classify(s *step, cuts []float64) *step {
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	p.spend(stepBytes + 8*cap(cuts))
	p.key = append(p.key[:0], 'k')
	for _, cut := range cuts {
		p.key = binary.LittleEndian.AppendUint64(p.key, math.Float64bits(cut))
	}
	members := p.listed(1+2*len(cuts), func(i int) event.Value {
		switch {
		case i == 0:
			return event.FloatValue(-math.MaxFloat64)
		case i%2 == 1:
			return event.FloatValue(cuts[i/2])
		}
		return event.FloatValue(math.Nextafter(cuts[i/2-1], math.MaxFloat64))
	})
	return codedStep(members, &stream{classOf(s.low, cuts), classOf(s.high, cuts), s.sparse, func(r *run) []uint32 {
		values, out := r.floats(s), r.newCodes()
		if len(cuts) == 1 && !s.sparse {
			kernel.Classify(out, values, cuts[0])
		} else {
			classifyByMany(values, cuts, out)
		}
		return out
	}})
}

func classifyByMany(values, cuts []float64, out []uint32) {
	const mostPasses = 12 // each is free of branches, which a search is not
	out = out[:len(values)]
	if len(cuts) > mostPasses {
		for row, f := range values {
			out[row] = classOf(f, cuts)
		}
		return
	}
	for row, f := range values {
		out[row] = bit(!math.IsNaN(f))
	}
	for _, cut := range cuts {
		for row, f := range values {
			out[row] += bit(f >= cut) + bit(f > cut)
		}
	}
}

// lowerComparison compares the sign of the difference of two varying numbers with 0.
func lowerComparison(p *planner, f *function, args []*step) *step {
	if len(args) != 2 || slices.ContainsFunc(args, isConstant) || max(args[0].form, args[1].form) != numeric {
		return nil
	}
	numbers := p.allNumeric(args)
	if numbers == nil {
		return nil
	}
	signs := &stream{1, 3, args[0].sparse || args[1].sparse, func(r *run) []uint32 {
		a, b, out := r.floats(numbers[0]), r.floats(numbers[1]), r.newCodes()
		for row := range out {
			out[row] = 3*bit(a[row] >= b[row]) + bit(a[row] < b[row]) - bit(a[row] == b[row])
		}
		return out
	}}
	return p.call(f, codedStep(p.counting(-1, 3), signs), constantStep(event.IntValue(0)))
}
