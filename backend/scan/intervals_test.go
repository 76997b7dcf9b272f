package scan

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/query"
)

func TestIntervalsHoldTheNumbersThatPass(t *testing.T) {
	var numbers []event.Value
	for _, i := range []int64{math.MinInt64, -1, 0, 1, 1 << 53, 1<<53 + 1, math.MaxInt64} {
		numbers = append(numbers, event.IntValue(i), event.FloatValue(float64(i)), event.FloatValue(math.Nextafter(float64(i), math.Inf(1))))
	}
	for _, operand := range append(numbers, event.StringValue("1.0"), event.StringValue("-9223372036854775809")) {
		for test := query.Equal; test <= query.GreaterOrEqual; test++ {
			c := query.NewCondition("x", test, false, operand)
			for _, v := range numbers {
				s := newIntervals(c, v.Kind())
				assert.Equal(t, c.Passes(v), s.within(v.Bits, v.Bits) == all, "test %d of %v with %v", test, v, operand)
			}
		}
	}
}
