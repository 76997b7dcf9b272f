package encoding

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzKernelsMatchTheirTwins also checks that they leave the values beside theirs alone.
func FuzzKernelsMatchTheirTwins(f *testing.F) {
	for n := range uint8(70) {
		f.Add(uint64(n), n)
	}
	f.Fuzz(func(t *testing.T, seed uint64, n uint8) {
		random, end := rand.New(rand.NewPCG(seed, 0)), int(n)+1
		steps, codes, width := make([]uint64, end+8), make([]uint32, end+8), 1+random.IntN(50)
		for i := range steps {
			steps[i], codes[i] = random.Uint64N(1<<width), random.Uint32()>>random.IntN(40)
		}

		base, step := float64(random.Int64N(1<<50)-1<<50), float64(1+random.Int64N(1<<(50-width)))
		divisor, wantSteps := math.Pow10(random.IntN(10)), slices.Clone(steps)
		scaleStepsGo(wantSteps[1:end], base, step, divisor)
		scaleSteps(steps[1:end], base, step, divisor)
		require.Equal(t, wantSteps, steps)

		offset, wantCodes := random.Uint32(), slices.Clone(codes)
		require.Equal(t, rebaseGo(wantCodes[1:end], offset), rebase(codes[1:end], offset))
		require.Equal(t, wantCodes, codes)
	})
}
