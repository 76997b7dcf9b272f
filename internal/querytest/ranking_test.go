package querytest

import (
	"cmp"
	"fmt"
	"slices"
)

// standing is what places a group: its keys, and its results as the reply or the evaluator has them.
type standing struct {
	keys   map[string]any
	result func(calculation) bounds
}

// checkRanking checks that the results pass the havings and are in order,
// and that no group is left out which certainly belongs among them.
func (j judge) checkRanking() error {
	results, limit, orders := j.Results, cmp.Or(j.Limit, 1000), j.orders()
	if len(results) > limit {
		return fmt.Errorf("there are %d results", len(results))
	}
	var last standing
	shown := map[string]bool{}
	for i, e := range results {
		id := j.groupID(e.Data)
		next := standing{j.groups[id].keys, func(c calculation) bounds { return resultOf(e.Data[c.label()]) }}
		if shown[id] || !next.certainlyPasses(j.Havings) || i > 0 && !last.certainlyPrecedes(next, orders) {
			return fmt.Errorf("result %d, %v, is repeated, fails a having or should come before %v", i, e.Data, results[max(i-1, 0)].Data)
		}
		last, shown[id] = next, true
	}
	for id, g := range j.groups {
		left := standing{g.keys, func(c calculation) bounds { return c.in(cell{g, wholeRange}) }}
		if !shown[id] && left.certainlyPasses(j.Havings) && (len(results) < limit || left.certainlyPrecedes(last, orders)) {
			return fmt.Errorf("group %v, of %d rows, is left out of %d results", g.keys, len(g.rows), len(results))
		}
	}
	return nil
}

func (s standing) certainlyPasses(havings []having) bool {
	return !slices.ContainsFunc(havings, func(h having) bool {
		result, bar := s.result(h.of), exactly(h.Value)
		if result.isNull() {
			return h.Op != "!="
		}
		for order := result.low.Cmp(bar); order <= result.high.Cmp(bar); order++ {
			if !holds(h.Op, order) {
				return true
			}
		}
		return false
	})
}

// certainlyPrecedes puts null last in either direction.
func (s standing) certainlyPrecedes(other standing, orders []order) bool {
	for _, o := range orders {
		a, b := s, other
		if o.Order == "descending" {
			a, b = b, a
		}
		if o.of.Op == "" && o.of.Name == "" {
			x, y := a.keys[o.Column], b.keys[o.Column]
			if (x == nil) != (y == nil) {
				return s.keys[o.Column] != nil
			} else if x != nil && compareKeys(x, y) != 0 {
				return compareKeys(x, y) < 0
			}
			continue
		}
		x, y := a.result(o.of), b.result(o.of)
		if x.isNull() != y.isNull() {
			return !s.result(o.of).isNull()
		} else if !x.isExact() || !y.isExact() || !x.contains(y) {
			return x.high.Cmp(y.low) < 0
		}
	}
	return false
}
