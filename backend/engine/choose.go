package engine

import (
	"cmp"
	"context"
	"math/big"
	"slices"
	"strings"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/backend/scan"
)

// ranking orders the groups of a Partial with one bucket.
type ranking struct {
	plan   *query.Plan
	totals *scan.Partial
	orders []query.Order
}

// candidate is a group with its value for the first order, which settles most comparisons.
type candidate struct {
	group scan.Group
	first event.Value
}

// choose gives the groups that pass the havings, in order, up to the limit. Breakdowns settle ties.
func choose(ctx context.Context, plan *query.Plan, totals *scan.Partial) ([]scan.Group, error) {
	r := ranking{plan: plan, totals: totals, orders: slices.Clone(plan.Orders)}
	for i := range plan.Breakdowns {
		r.orders = append(r.orders, query.Order{Index: i, ByBreakdown: true})
	}
	var best []candidate
	cut := false // best[plan.Limit-1] is then a bar that a group must beat
	trim := func() {
		slices.SortFunc(best, r.compare)
		best = best[:min(len(best), plan.Limit)]
	}
	seen := 0
	for group := range totals.Groups() {
		if seen++; seen%4096 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		c := candidate{group: group}
		if len(r.orders) > 0 {
			c.first = r.value(group, r.orders[0])
		}
		if cut && r.compare(c, best[plan.Limit-1]) > 0 || !passes(plan, totals, group) {
			continue
		}
		if best = append(best, c); len(best) == 2*plan.Limit {
			trim()
			cut = true
		}
	}
	trim()
	chosen := make([]scan.Group, len(best))
	for i, c := range best {
		chosen[i] = c.group
	}
	return chosen, nil
}

func passes(plan *query.Plan, totals *scan.Partial, group scan.Group) bool {
	for _, h := range plan.Havings {
		c, result := h.Condition, totals.Value(group, 0, h.Output)
		keeps := c.Keeps(result)
		if result.Kind() == event.String && !plan.IsFormula(h.Output) {
			keeps = c.Test.Accepts(compareResults(result, c.Values[0])) != c.Negated
		}
		if !keeps {
			return false
		}
	}
	return true
}

func (r *ranking) value(group scan.Group, o query.Order) event.Value {
	if o.ByBreakdown {
		return r.totals.Key(group, o.Index)
	}
	return r.totals.Value(group, 0, o.Index)
}

func (r *ranking) compare(a, b candidate) int {
	x, y := a.first, b.first
	for i, o := range r.orders {
		if i > 0 {
			x, y = r.value(a.group, o), r.value(b.group, o)
		}
		if order := r.compareValues(x, y, o); order != 0 {
			return order
		}
	}
	return 0
}

// kindRanks puts numbers before booleans, and those before strings.
var kindRanks = [...]int{event.Int: 0, event.Float: 0, event.Bool: 1, event.String: 2}

// compareValues orders any two values. Null comes last in either direction.
func (r *ranking) compareValues(x, y event.Value, o query.Order) (order int) {
	switch {
	case x.Kind() == event.Null || y.Kind() == event.Null:
		return cmp.Compare(y.Kind(), x.Kind())
	case x.Kind() == event.Int && y.Kind() == event.Int:
		order = cmp.Compare(x.Int(), y.Int())
	case !o.ByBreakdown && !r.plan.IsFormula(o.Index):
		order = compareResults(x, y)
	case kindRanks[x.Kind()] != kindRanks[y.Kind()]:
		order = kindRanks[x.Kind()] - kindRanks[y.Kind()]
	case kindRanks[x.Kind()] == 0:
		order = event.CompareNumbers(x, y)
	default:
		order = strings.Compare(x.Text(), y.Text())
	}
	if o.Descending {
		return -order
	}
	return order
}

// compareResults orders the results of a calculation exactly. A sum beyond an Int is a String of its digits.
func compareResults(x, y event.Value) int {
	if order := event.CompareNumbers(x.Number(), y.Number()); order != 0 || x.Kind() != event.String && y.Kind() != event.String {
		return order
	}
	return wholeOf(x).Cmp(wholeOf(y))
}

// wholeOf gives a number that is too large to have a fraction.
func wholeOf(v event.Value) *big.Int {
	if v.Kind() == event.Float {
		whole, _ := big.NewFloat(v.Float()).Int(nil)
		return whole
	}
	whole, _ := new(big.Int).SetString(v.Text(), 10)
	return whole
}
