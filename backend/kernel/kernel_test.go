package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/bitpack"
	"github.com/stretchr/testify/require"
)

// requireTwins compares what run gives with and without the kernels.
func requireTwins[T any](t *testing.T, run func() T) {
	t.Helper()
	with, had := run(), hasAVX2
	defer func() { hasAVX2 = had }()
	hasAVX2 = false
	require.Equal(t, run(), with)
}

func randomList[T any](n int, item func() T) []T {
	list := make([]T, n)
	for i := range list {
		list[i] = item()
	}
	return list
}

func checkUnpack[T uint32 | uint64](t *testing.T, widest int) {
	for width := 1; width <= widest; width++ {
		for n := range 35 {
			values := randomList(n, func() T { return T(rand.Uint64() >> (64 - width)) })
			packed := make([]byte, bitpack.ByteCount(uint(n*width))+Padding)
			bitpack.Pack(packed, values, uint(width))
			got := make([]T, n+8)
			Unpack(got[:n], packed, width)
			require.Equal(t, append(values, make([]T, 8)...), got, "width %d", width)
		}
	}
}

func TestUnpackGivesWhatWasPacked(t *testing.T) {
	checkUnpack[uint32](t, 32)
	checkUnpack[uint64](t, 64)
}

func TestScalingRoundsAsDivisionDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for decimals := range 10 {
		for width := 1; width <= 51; width++ {
			steps, divisor := randomList(1<<12, func() uint64 { return random.Uint64N(1 << width) }), math.Pow10(decimals)
			base, got := -float64(random.Uint64N(1<<width)), slices.Clone(steps)
			ScaleSteps(got, base, 1, divisor)
			for i, n := range steps {
				steps[i] = math.Float64bits((base + float64(n)) / divisor)
			}
			require.True(t, slices.Equal(steps, got), "%d decimals, width %d", decimals, width)
		}
	}
}

func TestSummarizeRefusesAnIndexOutsideItsCells(t *testing.T) {
	rows := []uint32{0, 1, 2, 3, 4, 5, 6, 9}
	for _, row := range rows {
		indexes := make([]uint32, 10)
		indexes[row] = 3
		require.Panics(t, func() { Summarize(make([]float64, 2*3), 2, rows, indexes, make([]float64, 10)) })
	}
}

func TestSkipToPassesNoMatch(t *testing.T) {
	random, skipped := rand.New(rand.NewPCG(1, 2)), 0
	letters := func(n int) []byte { return randomList(n, func() byte { return "ab\xff"[random.IntN(3)] }) }
	for range 5000 {
		data, text := letters(random.IntN(150)), string(letters(1+random.IntN(6)))
		at := SkipTo(data, text)
		if skipped += at; at > 0 {
			require.NotContains(t, string(data[:min(at-1+len(text), len(data))]), text)
		}
	}
	require.Equal(t, hasAVX2, skipped > 0)
}

// FuzzKernelsMatchTheirTwins also checks that they leave the values beside theirs alone.
func FuzzKernelsMatchTheirTwins(f *testing.F) {
	for seed := range uint64(400) {
		f.Add(seed, uint8(seed%70))
	}
	f.Fuzz(func(t *testing.T, seed uint64, size uint8) {
		random, end := rand.New(rand.NewPCG(seed, 0)), int(size)+2
		width := 1 + random.IntN(50)
		steps := randomList(end+8, func() uint64 { return random.Uint64N(1 << width) })
		codes := randomList(end+8, func() uint32 { return random.Uint32() >> random.IntN(40) })
		rows, present := randomList(end+8, random.Uint32), randomList(end+8, func() uint32 { return min(random.Uint32N(4), 1) })
		numbers := randomList(end+8, func() uint64 { return uint64(int64(random.Uint64()) >> random.IntN(64)) })
		wholes := randomList(end, func() float64 { return float64(random.Int64N(1<<40) - 1<<39) })

		base, step, divisor := float64(random.Int64N(1<<50)-1<<50), float64(1+random.Int64N(1<<(50-width))), math.Pow10(random.IntN(10))
		requireTwins(t, func() []uint64 {
			changed := slices.Clone(steps)
			ScaleSteps(changed[1:end], base, step, divisor)
			return changed
		})
		offset := random.Uint32()
		requireTwins(t, func() []uint32 {
			changed := slices.Clone(codes)
			return append(changed, Rebase(changed[1:end], offset))
		})
		requireTwins(t, func() []uint32 {
			sums := slices.Clone(rows)
			AddScaled(sums[1:], codes[1:end], offset)
			return sums
		})
		requireTwins(t, func() [3]float64 {
			least, greatest := Bounds(wholes[1:])
			return [3]float64{Sum(wholes[1:]), least, greatest}
		})

		requireTwins(t, func() []uint32 {
			classes := slices.Clone(rows)
			Classify(classes, append(wholes, math.NaN())[1:], wholes[1])
			return classes
		})
		size = 1 + size%10
		indexes := randomList(3*end, func() uint32 { return random.Uint32N(uint32(size)) })
		requireTwins(t, func() []uint32 { return LookUp(slices.Clone(rows[:size:size]), indexes[1:], make([]uint32, 3*end)) })
		requireTwins(t, func() []uint64 { return LookUp(slices.Clone(numbers[:size:size]), indexes[1:], make([]uint64, 3*end)) })
		var some []uint32
		for row := range uint32(end) {
			if present[row] != 0 {
				some = append(some, row)
			}
		}
		for _, width := range []int{2, 4} {
			requireTwins(t, func() []float64 {
				cells := make([]float64, width*int(size))
				Summarize(cells, width, some, indexes, wholes)
				return cells
			})
		}

		set := CodeSet{First: random.Uint32N(100)}
		for range 120 {
			set.Add(set.First + random.Uint32N(SetSpan))
		}
		within := Range{numbers[1], random.Uint64() >> random.IntN(64), math.MaxInt64 * random.Uint64N(2), random.Uint32N(2)}
		for _, keep := range []func(rows []uint32) []uint32{
			func(rows []uint32) []uint32 { return KeepCodes(rows, rows, codes, &set) },
			func(rows []uint32) []uint32 { return KeepCodes(rows, rows, codes, new(set.Complement())) },
			func(rows []uint32) []uint32 { return KeepRange(rows, rows, numbers, present, within) },
		} {
			requireTwins(t, func() []uint32 {
				changed := slices.Clone(rows)
				return slices.Concat(changed[:1], keep(changed[1:end]), changed[end:])
			})
		}
	})
}
