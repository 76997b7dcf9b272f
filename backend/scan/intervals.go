package scan

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/kernel"
	"github.com/spanieldb/spaniel/backend/query"
)

// intervals is the Ints, or the finite Floats, that pass a comparing test. It works on ranks:
// integers that are in the order of the numbers.
type intervals struct {
	list []interval // ascending and apart
	flip int64      // the bits to flip in a negative number to get its rank
}

type interval struct{ first, last int64 }

func (s *intervals) rank(bits uint64) int64 { return int64(bits) ^ int64(bits)>>63&s.flip }

// newIntervals finds the bounds with event.CompareNumbers, so that they follow its rules to the last bit.
func newIntervals(c *query.Condition, kind event.Kind) (s intervals) {
	whole := interval{math.MinInt64, math.MaxInt64}
	if kind == event.Float {
		s.flip = math.MaxInt64
		whole = interval{s.rank(math.Float64bits(-math.MaxFloat64)), s.rank(math.Float64bits(math.MaxFloat64))}
	}
	if c.Test.OnText() {
		return s
	}
	for _, v := range c.Values {
		if v = v.Number(); v.Kind() == event.Null {
			continue
		}
		if c.Test == query.Equal { // which may have thousands of values, and needs no bisecting
			if near := nearest(kind, v); event.CompareNumbers(near, v) == 0 {
				s.list = append(s.list, interval{s.rank(near.Bits), s.rank(near.Bits)})
			}
			continue
		}
		order := func(rank int64) int {
			return event.CompareNumbers(event.Value{Bits: uint64(s.rank(uint64(rank))), Tag: event.Tag(kind)}, v)
		}
		// The ranks that pass are those that are neither too low nor too high.
		tooLow := func(rank int64) bool {
			return !c.Test.Accepts(order(rank)) && (order(rank) < 0 || c.Test == query.Greater)
		}
		tooHigh := func(rank int64) bool { return !c.Test.Accepts(order(rank)) && !tooLow(rank) }
		if tooLow(whole.last) || tooHigh(whole.first) {
			continue
		}
		found := interval{whole.first, whole.last}
		if tooLow(whole.first) {
			found.first = lastWhere(whole, tooLow) + 1
		}
		if found.last = lastWhere(whole, func(rank int64) bool { return !tooHigh(rank) }); found.first <= found.last {
			s.list = append(s.list, found)
		}
	}
	slices.SortFunc(s.list, func(a, b interval) int { return cmp.Compare(a.first, b.first) })
	s.list = slices.Compact(s.list)
	return s
}

// nearest gives the only number of a kind that can equal v.
func nearest(kind event.Kind, v event.Value) event.Value {
	switch {
	case kind == event.Float:
		return event.FloatValue(v.Float())
	case v.Kind() == event.Float:
		return event.IntValue(int64(v.Float()))
	}
	return v
}

// lastWhere gives the last rank that holds, given that the first does and none does after one that does not.
func lastWhere(in interval, holds func(int64) bool) int64 {
	for in.first < in.last {
		if middle := in.last - int64(uint64(in.last-in.first)/2); holds(middle) {
			in.first = middle
		} else {
			in.last = middle - 1
		}
	}
	return in.first
}

// from gives the intervals that end at or after a rank.
func (s *intervals) from(rank int64) []interval {
	return s.list[sort.Search(len(s.list), func(i int) bool { return s.list[i].last >= rank }):]
}

// within says how many of the numbers between two pass.
func (s *intervals) within(least, greatest uint64) outcome {
	switch rest := s.from(s.rank(least)); {
	case len(rest) == 0 || rest[0].first > s.rank(greatest):
		return none
	case rest[0].first <= s.rank(least) && rest[0].last >= s.rank(greatest):
		return all
	}
	return some
}

func (s *intervals) keep(rows []uint32, v *column.Vector, negate uint32, out *rowBuffer) []uint32 {
	if len(s.list) == 1 {
		only := s.list[0]
		return keepRange(rows, v, kernel.Range{First: uint64(only.first), Width: uint64(only.last - only.first), Flip: uint64(s.flip), Negate: negate}, out)
	}
	values, present, n := v.Bits, v.Codes, uint32(0)
	if present == nil {
		present = allPresent
	}
	for _, row := range rows {
		rank := s.rank(values[row])
		rest := s.from(rank)
		out[n&rowMask] = row
		n += bit(len(rest) > 0 && rest[0].first <= rank)&present[row] ^ negate
	}
	return out[:n]
}
