package query_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spanieldb/spaniel/internal/querytest"
)

func TestIntegersBeyondInt64CompareByTheirDigits(t *testing.T) {
	values := []any{
		"-18446744073709551615", "-18446744073709551000", "-9223372036854775809", int64(math.MinInt64),
		int64(math.MaxInt64), "9223372036854775808", "18446744073709551000", "18446744073709551615",
		"99999999999999999999", "100000000000000000000", 0x1p70,
	}
	s, traces := querytest.Start(t), querytest.Spans(1, len(values))
	for i, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		assert.NoError(t, span.Attributes().PutEmpty("id").FromRaw(values[i]))
	}
	s.Send(traces)
	matching := func(op string, value any) (positions []int) {
		for _, group := range s.Results(fmt.Sprintf(`"filters":[{"column":"id","op":%q,"value":%v}],"breakdowns":["n"]`, op, value)) {
			positions = append(positions, int(group["n"].(float64))-1)
		}
		return positions
	}
	for i, value := range values {
		assert.Equal(t, []int{i}, matching("=", value), value)
		assert.Len(t, matching("<", value), i, value)
		assert.Len(t, matching(">=", value), len(values)-i, value)
	}
	assert.Equal(t, []int{2, 7}, matching("in", "[18446744073709551614,18446744073709551615,-9223372036854775809]"))
	assert.Equal(t, []int{2, 3}, matching("in", `["-9223372036854775809","-9223372036854775808"]`))
	assert.Equal(t, []int{10}, matching("=", "1180591620717411300000"), "a float, as a reply spells it")
}

func TestAHavingComparesAWideSumByItsDigits(t *testing.T) {
	s, traces := querytest.Start(t), querytest.Spans(1, 3)
	for _, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		span.Attributes().PutInt("x", math.MaxInt64)
	}
	s.Send(traces)
	const having = `"calculations":[{"op":"SUM","column":"x"}],"havings":[{"calculate_op":"SUM","column":"x","op":"=","value":%s}]`
	assert.Len(t, s.Results(fmt.Sprintf(having, "27670116110564327421")), 1)
	assert.Empty(t, s.Results(fmt.Sprintf(having, "27670116110564327422")))
}
