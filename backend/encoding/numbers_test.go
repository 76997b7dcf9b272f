package encoding_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/encoding"
)

// lengths lie around the sizes in which packers and kernels work.
var lengths = []int{1, 2, 7, 8, 9, 31, 32, 33, 63, 64, 65, 1000, 8192}

// roundTrip checks that values come back from between other bytes, and gives their stored size.
func roundTrip[T comparable](t *testing.T, values []T, write func([]byte, []T) []byte, read func(*encoding.Reader, []T)) int {
	t.Helper()
	dirty := slices.Repeat([]byte{0xff}, 64)[:1]
	stored := write(dirty, slices.Clone(values))[1:]
	got := slices.Clone(values)
	slices.Reverse(got)
	r := encoding.NewReader(append(stored, 0xff))
	read(r, got)
	require.NoError(t, r.Err())
	if !slices.Equal(values, got) {
		require.Equal(t, values, got)
	}
	require.Equal(t, 1, r.Len(), "the bytes left")

	switch any(values).(type) {
	case []uint32, []uint64, []int64, []float64:
		requirePicks(t, values, stored, read)
	}

	r = encoding.NewReader(stored[:len(stored)-1])
	read(r, got)
	require.ErrorIs(t, r.Err(), encoding.ErrCorrupt, "without the last byte")
	return len(stored)
}

func requirePicks[T comparable](t *testing.T, values []T, stored []byte, read func(*encoding.Reader, []T)) {
	var positions []uint32
	var want []T
	for at := len(values) / 3; at < len(values); at += 1 + at/50 {
		positions, want = append(positions, uint32(at)), append(want, values[at])
	}
	r, got := encoding.NewReader(stored), make([]T, len(want))
	r.Pick(len(values), positions)
	read(r, got)
	require.NoError(t, r.Err())
	require.Equal(t, want, got)
}

func generate[T any](n int, next func(random *rand.Rand, i int) T) []T {
	random, values := rand.New(rand.NewPCG(uint64(n), 0)), make([]T, n)
	for i := range values {
		values[i] = next(random, i)
	}
	return values
}

func testPacked[T encoding.Unsigned](t *testing.T, typeBits int) {
	for width := 0; width <= typeBits; width++ {
		t.Run(fmt.Sprint(width, " of ", typeBits, " bits"), func(t *testing.T) {
			for _, n := range lengths {
				even := generate(n, func(random *rand.Rand, _ int) T { return T(random.Uint64() >> (64 - width)) })
				size := roundTrip(t, even, encoding.AppendPacked[T], encoding.ReadPacked[T])
				assert.LessOrEqual(t, size, n*width/8+8)

				even[n/2], even[n-1] = ^T(0), ^T(0)>>1
				size = roundTrip(t, even, encoding.AppendPacked[T], encoding.ReadPacked[T])
				assert.LessOrEqual(t, size, n*width/8+32, "outliers must not widen the rest")
			}
		})
	}
}

func TestPackedRoundTrip(t *testing.T) {
	testPacked[uint32](t, 32)
	testPacked[uint64](t, 64)
}

// numberCase makes numbers that must be stored in at most so many bits each.
type numberCase[T any] struct {
	bits int
	next func(random *rand.Rand, i int) T
}

func testNumbers[T comparable](t *testing.T, cases map[string]numberCase[T], write func([]byte, []T) []byte, read func(*encoding.Reader, []T)) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			for _, n := range lengths {
				assert.LessOrEqual(t, roundTrip(t, generate(n, c.next), write, read), n*c.bits/8+32)
			}
		})
	}
}

func cycle[T any](values ...T) func(*rand.Rand, int) T {
	return func(_ *rand.Rand, i int) T { return values[i%len(values)] }
}

func TestIntsRoundTrip(t *testing.T) {
	testNumbers(t, map[string]numberCase[int64]{
		"constant":      {0, cycle[int64](-7)},
		"far from zero": {10, func(r *rand.Rand, _ int) int64 { return 1<<62 + r.Int64N(1024) }},
		"common step":   {8, func(r *rand.Rand, _ int) int64 { return 1e9*r.Int64N(256) - 5e10 }},
		"drifting":      {6, func(r *rand.Rand, i int) int64 { return 1.7e9 + int64(i/8+r.IntN(8)) }},
		"both extremes": {1, cycle[int64](math.MinInt64, math.MaxInt64)},
		"any":           {64, func(r *rand.Rand, _ int) int64 { return int64(r.Uint64()) }},
	}, encoding.AppendInts, encoding.ReadInts)
}

func TestFloatsRoundTrip(t *testing.T) {
	testNumbers(t, map[string]numberCase[float64]{
		"whole":               {10, func(r *rand.Rand, _ int) float64 { return float64(r.IntN(1024)) }},
		"drifting":            {8, func(_ *rand.Rand, i int) float64 { return float64(i) / 100 }},
		"prices":              {17, func(r *rand.Rand, _ int) float64 { return float64(r.IntN(100_000)-50_000) / 100 }},
		"milliseconds":        {30, func(r *rand.Rand, _ int) float64 { return float64(r.IntN(1e9)) / 1e6 }},
		"nearly decimal":      {64, cycle(0.1, math.Nextafter(0.3, 1))},
		"around exact scales": {64, cycle[float64](1<<50-1, 1-1<<50, 3, 1<<50, 0.5)},
		"extremes":            {64, cycle(math.MaxFloat64, -math.MaxFloat64, math.SmallestNonzeroFloat64, 0)},
		"any":                 {64, func(r *rand.Rand, _ int) float64 { return r.NormFloat64() }},
	}, encoding.AppendFloats, encoding.ReadFloats)
}

func TestCodesRoundTrip(t *testing.T) {
	const least = 1 << 20
	testNumbers(t, map[string]numberCase[uint32]{
		"successive": {0, func(_ *rand.Rand, i int) uint32 { return least + uint32(i) }},
		"few":        {2, cycle[uint32](least, least+2, least+1)},
		"sparse":     {1, cycle[uint32](least, 0, 0)},
		"drifting":   {9, func(r *rand.Rand, i int) uint32 { return (least + uint32(3*i+r.IntN(60))) * uint32(min(i%100, 1)) }},
		"in runs":    {2, func(_ *rand.Rand, i int) uint32 { return least + uint32(i/128*1000) }},
		"far apart":  {32, cycle[uint32](least, 0, math.MaxUint32)},
	},
		func(dst []byte, codes []uint32) []byte { return encoding.AppendCodes(dst, codes, least) },
		func(r *encoding.Reader, codes []uint32) { encoding.ReadCodes(r, codes, math.MaxUint32) })
}

func TestCodesBeyondTheDictionaryAreDamage(t *testing.T) {
	for _, codes := range [][]uint32{{5, 6, 7}, {5, 7, 0}, {5, 5, 5, 7, 5, 5, 5, 5, 5}} {
		r := encoding.NewReader(encoding.AppendCodes(nil, slices.Clone(codes), 5))
		encoding.ReadCodes(r, make([]uint32, len(codes)), 6)
		assert.ErrorIs(t, r.Err(), encoding.ErrCorrupt, codes)
	}
	drifting := generate(8192, func(_ *rand.Rand, i int) uint32 { return uint32(1 + i/2) })
	r := encoding.NewReader(encoding.AppendCodes(nil, drifting, 1))
	encoding.ReadCodes(r, drifting, 4095)
	assert.ErrorIs(t, r.Err(), encoding.ErrCorrupt)
}
