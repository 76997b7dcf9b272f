package scan_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/internal/querytest"
)

func TestIntegerSumsAreExactAtWholeSampleRates(t *testing.T) {
	for name, c := range map[string]struct {
		values []int64
		rates  []float64
		want   any
	}{
		"one rate":       {[]int64{1<<53 + 1}, []float64{3}, "27021597764222979"},
		"several rates":  {[]int64{1<<53 + 1, -1<<53 - 1, 2}, []float64{3, 2, 1}, "9007199254740995"},
		"beyond 64 bits": {[]int64{math.MinInt64, math.MinInt64 + 1}, []float64{1000, 1000}, "-18446744073709551615000"},
		"a fraction":     {[]int64{1, 2}, []float64{2.5, 2}, 6.5},
	} {
		s := querytest.Start(t)
		s.Send(spans(len(c.values), func(i int, span ptrace.Span) {
			span.Attributes().PutInt("x", c.values[i])
			span.Attributes().PutDouble("SampleRate", c.rates[i])
		}))
		assert.Equal(t, c.want, s.Results(`"calculations":[{"op":"SUM","column":"x"}]`)[0]["SUM(x)"], name)
	}
}
