package sketch_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/sketch"
	"github.com/spanieldb/spaniel/internal/alloctest"
)

func TestDistinctIsExactWhenSmallAndWithinTwoPercentBeyond(t *testing.T) {
	for seed := range uint64(5) {
		random, next := rand.New(rand.NewPCG(seed, 0)), 1
		var whole sketch.Distinct
		var parts [3]sketch.Distinct
		for n := 1; n <= 1_000_000; n++ {
			hash := random.Uint64()
			whole.Add(hash)
			whole.Add(hash)
			parts[n%2].Add(hash)
			if n%100 == 0 { // a small part that overlaps the others
				parts[2].Add(hash)
			}
			if n < next && n != sketch.MaxExactDistinct && n != sketch.MaxExactDistinct+1 {
				continue
			}
			if next = n + n/4; n <= sketch.MaxExactDistinct {
				require.EqualValues(t, n, whole.Count())
			}
			require.InEpsilon(t, n, whole.Count(), 0.02)
			var merged sketch.Distinct
			for _, i := range random.Perm(len(parts)) {
				merged.Merge(&parts[i])
			}
			require.Equal(t, whole.Count(), merged.Count(), "merged, of %d", n)
		}
	}
}

var distributions = map[string]func(*rand.Rand) float64{
	"latencies":       func(r *rand.Rand) float64 { return math.Exp(3 * r.NormFloat64()) },
	"around zero":     func(r *rand.Rand) float64 { return math.Round(3 * r.NormFloat64()) },
	"negative":        func(r *rand.Rand) float64 { return -r.ExpFloat64() },
	"narrow":          func(r *rand.Rand) float64 { return 1e12 + r.Float64() },
	"every magnitude": func(r *rand.Rand) float64 { return math.Ldexp(r.Float64()-0.5, r.IntN(2000)-1000) },
	"extremes":        func(r *rand.Rand) float64 { return []float64{0, 0x1p-1022, 1, math.MaxFloat64}[r.IntN(4)] },
}

// eachSample runs a test on values of each distribution, in several numbers.
func eachSample(t *testing.T, test func(t *testing.T, values []float64)) {
	for name, next := range distributions {
		t.Run(name, func(t *testing.T) {
			for _, n := range []int{1, 2, sketch.MaxExactQuantiles, sketch.MaxExactQuantiles + 1, 1000, 20_000} {
				random, values := rand.New(rand.NewPCG(uint64(n), 0)), make([]float64, n)
				for i := range values {
					values[i] = next(random)
				}
				test(t, values)
			}
		})
	}
}

// addEach adds values to the first sketch.
func addEach(sketches []sketch.Quantiles, values []float64) {
	for indexes := make([]uint32, len(values)); len(values) > 0; {
		added, _ := sketch.AddEach(sketches, indexes[:len(values)], values)
		values = values[added:]
	}
}

func TestReadingAQuantileTakesNoMemory(t *testing.T) {
	var q sketch.Quantiles
	q.AddAll(slices.Repeat([]float64{1e-300}, 100), 1)
	q.AddAll(slices.Repeat([]float64{1e300}, 100), 3)
	for share, want := range map[float64]float64{0.25: 1e-300, 0.26: 1e300} {
		var got float64
		assert.Less(t, alloctest.MiB(func() { got, _ = q.Quantile(share) }), 0.5)
		assert.Equal(t, want, got)
	}
}

func TestQuantilesAreWithinOnePercentHoweverTheyWereAdded(t *testing.T) {
	eachSample(t, func(t *testing.T, values []float64) {
		// Each of the first third counts three times.
		heavy, light := values[:len(values)/3], values[len(values)/3:]
		sorted := slices.Sorted(slices.Values(slices.Concat(heavy, heavy, values)))
		var oneByOne, merged sketch.Quantiles
		for _, v := range light {
			oneByOne.Add(v, 1)
		}
		for _, v := range heavy {
			oneByOne.Add(v, 3)
		}
		parts := make([]sketch.Quantiles, 3)
		parts[1].AddAll(heavy, 3)
		parts[2].AddAll(light[:len(light)/2], 1)
		addEach(parts, light[len(light)/2:])
		for i := range parts {
			merged.Merge(&parts[i])
		}
		for _, perMille := range []int{1, 10, 250, 500, 900, 990, 999} {
			want := sorted[(perMille*len(sorted)+999)/1000-1]
			got, _ := oneByOne.Quantile(float64(perMille) / 1000)
			if len(values) <= sketch.MaxExactQuantiles {
				require.Equal(t, want, got)
			}
			require.InDelta(t, want, got, 0.01*math.Abs(want), "%d per mille of %d", perMille, len(values))
			require.True(t, got >= sorted[0] && got <= sorted[len(sorted)-1], "%v is outside the values", got)
			fromParts, _ := merged.Quantile(float64(perMille) / 1000)
			require.Equal(t, got, fromParts)
		}
	})
}

func TestQuantilesGiveRoundNumbersBack(t *testing.T) {
	for _, want := range []float64{0, 0.1, 1, 200, 404, -25, 1e9} {
		var q sketch.Quantiles
		q.AddAll(slices.Repeat([]float64{want}, 1000), 1)
		got, _ := q.Quantile(0.5)
		assert.Equal(t, want, got)
	}
}

func TestQuantilesStayWithinTheValuesHoweverTheyWereAdded(t *testing.T) {
	for name, add := range map[string]func(q []sketch.Quantiles, values []float64){
		"all":      func(q []sketch.Quantiles, values []float64) { q[0].AddAll(values, 1) },
		"weighted": func(q []sketch.Quantiles, values []float64) { q[0].AddAll(values, 2) },
		"each":     addEach,
	} {
		// 503 is in the bucket of 502, and 999 in that of 996.
		for _, ends := range [][2]float64{{503, 503}, {999, 999}, {503, 995.5}, {-1001, -503}} {
			q := make([]sketch.Quantiles, 3)
			for _, v := range []float64{(ends[0] + ends[1]) / 2, ends[0], ends[1]} {
				add(q, slices.Repeat([]float64{v}, 100))
			}
			q[1].Read(encoding.NewReader(q[0].AppendTo(nil)))
			q[2].Merge(&q[1])
			least, _ := q[2].Quantile(0.01)
			greatest, _ := q[2].Quantile(0.99)
			assert.True(t, ends[0] <= least && greatest <= ends[1], "%s: %v and %v of %v", name, least, greatest, ends)
			assert.InEpsilonSlice(t, ends[:], []float64{least, greatest}, 0.008, name)
		}
	}
}

func TestQuantilesCountBeyondFourBillion(t *testing.T) {
	var q sketch.Quantiles
	q.AddAll(slices.Concat(slices.Repeat([]float64{1}, 96), slices.Repeat([]float64{100}, 32)), 1)
	for range 30 {
		var same sketch.Quantiles
		same.Merge(&q)
		q.Merge(&same)
	}
	for share, want := range map[float64]float64{0.74: 1, 0.76: 100} {
		got, _ := q.Quantile(share)
		assert.Equal(t, want, got)
	}
}

func TestHeatmapIsExactHoweverItWasAdded(t *testing.T) {
	eachSample(t, func(t *testing.T, values []float64) {
		var oneByOne, merged sketch.Heatmap
		for _, v := range values {
			oneByOne.Add(0, v, 2, false)
		}
		for some := range slices.Chunk(values, len(values)/3+1) {
			var part sketch.Heatmap
			part.AddAll(5, some, 2, false)
			merged.Merge(0, &part, 5)
		}
		got := oneByOne.Histogram(0)
		require.Equal(t, got, merged.Histogram(0))
		require.LessOrEqual(t, len(got.Counts), sketch.HeatmapBins)
		want := make([]float64, len(got.Counts))
		for _, v := range values {
			bin := len(want) - 1
			for v < got.Min+float64(bin)*got.Step {
				bin--
			}
			want[bin] += 2
		}
		require.Equal(t, want, got.Counts)
		require.Less(t, slices.Max(values), got.Max)
	})
}

func TestBloomMissesNothingAndSeldomErrs(t *testing.T) {
	const n = 100_000
	for bitsEach, mostWrong := range map[int]float64{10: 0.015, 16: 0.002} {
		bloom, added := sketch.NewBloom(n, bitsEach), rand.NewPCG(1, 0)
		again, absent := *added, rand.NewPCG(2, 0)
		for range n {
			bloom.Add(added.Uint64())
		}
		wrong := 0.0
		for range n {
			require.True(t, bloom.MayHave(again.Uint64()))
			if bloom.MayHave(absent.Uint64()) {
				wrong++
			}
		}
		assert.Less(t, wrong/n, mostWrong, "%d bits each", bitsEach)
	}
}
