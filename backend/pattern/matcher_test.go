package pattern

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func join(random *rand.Rand, most int, pieces ...string) (text string) {
	for range random.IntN(most + 1) {
		text += pieces[random.IntN(len(pieces))]
	}
	return text
}

func FuzzMatcherAgreesWithRegexp(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		f.Add(join(random, 7, "a", "b", "K", "é", " ", ".", `\n`, `\x00`, "^", "$", `\b`, `\B`, `\A`, `\z`, "*", "+?", "?", "{2,3}", "|",
			"(a|b)", "(^|b)", "[^a]", `\d`, "(?i)", "(?m)", "(?s)", "()"), random.Uint64())
	}
	f.Fuzz(func(t *testing.T, expression string, seed uint64) {
		re, err := regexp.Compile(expression)
		if err != nil {
			t.Skip()
		}
		m, random := NewMatcher(re), rand.New(rand.NewPCG(seed, 0))
		for range 100 {
			text := join(random, 6, "a", "a", "b", "b", "k", "A", "1", " ", "\n", "\x00", "é", "\u212a", "\xff")
			require.Equal(t, re.MatchString(text), m.Matches(text), "%q on %q", expression, text)
		}
	})
}

func TestTableIsBounded(t *testing.T) {
	re, random := regexp.MustCompile(`a[ab]{14}$`), rand.New(rand.NewPCG(1, 1))
	m := NewMatcher(re)
	for range 2000 {
		text := strings.Repeat("b", 3) + join(random, 60, "a", "b")
		require.Equal(t, re.MatchString(text), m.Matches(text), text)
	}
	require.Len(t, m.keys, maxStates)
}
