package event

import (
	"cmp"
	"strings"
)

// kindRanks puts numbers before booleans, and those before strings.
var kindRanks = [...]int{Int: 0, Float: 0, Bool: 1, String: 2}

// Order sorts any two values, unlike Compare. Null comes last in either direction.
func Order(x, y Value, descending bool) (order int) {
	switch {
	case x.Kind() == Null || y.Kind() == Null:
		return cmp.Compare(y.Kind(), x.Kind())
	case kindRanks[x.Kind()] != kindRanks[y.Kind()]:
		order = cmp.Compare(kindRanks[x.Kind()], kindRanks[y.Kind()])
	case kindRanks[x.Kind()] == 0:
		order = CompareNumbers(x, y)
	default:
		order = strings.Compare(x.Text(), y.Text())
	}
	if descending {
		return -order
	}
	return order
}
