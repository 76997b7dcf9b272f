package engine_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spanieldb/spaniel/internal/querytest"
)

func TestSumsBeyondAnIntegerAreRankedExactly(t *testing.T) {
	// The groups' sums are 2^63 - 1, 2^63, 2^63 + 1 and 2^63 + 2, which are all one float.
	s, traces := querytest.Start(t), querytest.Spans(1, 8)
	for i, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		span.Attributes().PutInt("group", int64(i/2))
		span.Attributes().PutInt("x", []int64{math.MaxInt64, int64(i / 2)}[i%2])
	}
	s.Send(traces)
	const having = `"havings":[{"calculate_op":"SUM","column":"x","value":9223372036854775808,"op":`
	for ranking, want := range map[string][]float64{
		`"limit":2`:       {3, 2},
		having + `">"}]`:  {3, 2},
		having + `"="}]`:  {1},
		having + `"!="}]`: {3, 2, 0},
	} {
		var got []float64
		for _, result := range s.Results(`"calculations":[{"op":"SUM","column":"x"}],"breakdowns":["group"],` + ranking) {
			got = append(got, result["group"].(float64))
		}
		assert.Equal(t, want, got, ranking)
	}
}
