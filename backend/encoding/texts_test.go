package encoding_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/encoding"
)

func appendTexts(dst []byte, texts []string) []byte {
	var sizes []uint32
	for _, text := range texts {
		sizes = append(sizes, uint32(len(text)))
	}
	return encoding.AppendTexts(dst, []byte(strings.Join(texts, "")), sizes)
}

func readTexts(r *encoding.Reader, texts []string) {
	const earlier = "earlier"
	sizes := make([]uint32, len(texts))
	data := encoding.ReadTexts(r, []byte(earlier), sizes)[len(earlier):]
	for i := 0; i < len(texts) && r.Err() == nil; i++ {
		texts[i], data = string(data[:sizes[i]]), data[sizes[i]:]
	}
}

// checkTexts checks that texts come back, and that FindText agrees with a plain search.
func checkTexts(t *testing.T, texts []string, sought ...string) (size int) {
	t.Helper()
	size = roundTrip(t, texts, appendTexts, readTexts)
	for _, text := range append(sought, texts[0], texts[len(texts)-1], strings.ToUpper(texts[0]), texts[0]+"0", "") {
		var want []int
		for i := range texts {
			if texts[i] == text {
				want = append(want, i)
			}
		}
		r := encoding.NewReader(appendTexts(nil, texts))
		require.Equal(t, want, encoding.FindText(r, len(texts), text), "%q", text)
		require.NoError(t, r.Err())
	}
	return size
}

func TestTextsRoundTripAndAreFound(t *testing.T) {
	hex := func(format string, bits int) func(*rand.Rand, int) string {
		return func(r *rand.Rand, _ int) string { return fmt.Sprintf(format, r.Uint64()>>(64-bits)) }
	}
	for name, c := range map[string]struct {
		bytes int // the most that each may take
		next  func(*rand.Rand, int) string
	}{
		"span ids":             {8, hex("%016x", 64)},
		"an odd digit count":   {3, hex("%05x", 20)},
		"digits in a template": {6, hex("8c1f2a9e-77b0-4c1d-a3f0-%012x", 48)},
		"upper-case hex":       {17, hex("%016X", 64)},
		"hex of any length":    {6, hex("%x", 20)},
		"equal":                {1, cycle("same")},
		"empty":                {0, cycle("")},
		"with zero bytes":      {3, cycle("a\x001", "a\x002", "a0\x00")},
		"repetitive":           {8, cycle(strings.Repeat("支払い", 4), "", "GET /cart")},
	} {
		t.Run(name, func(t *testing.T) {
			for _, n := range []int{1, 2, 3, 1024} {
				assert.LessOrEqual(t, checkTexts(t, generate(n, c.next)), n*c.bytes+64)
			}
		})
	}
}

func FuzzTextsRoundTrip(f *testing.F) {
	f.Add("0a,1b,ff", "1b")
	f.Add("a-1,a-2,a_3", "a-g")
	f.Fuzz(func(t *testing.T, list, sought string) { checkTexts(t, strings.SplitN(list, ",", 1024), sought) })
}
