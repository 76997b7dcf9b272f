package querytest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

// dice is the source of every choice in a round.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// pickSkewed gives the first choice half of the time, the second a quarter, and so on.
func pickSkewed[T any](d dice, choices ...T) T {
	i := 0
	for i < len(choices)-1 && d.oneIn(2) {
		i++
	}
	return choices[i]
}

// awkward is values that lie on the edges of the rules for comparing, grouping and showing.
var awkward = []any{
	int64(500), 500.0, "500", "500.0", "5e2", "+500", " 500", int64(7), "7", "007", "7.", ".5",
	int64(0), 0.0, math.Copysign(0, -1), "0", "-0", int64(1), int64(-1), "-1", 1.5, "1.5", "1.50", -2.25, "-2.25", 0.1, "0.1", 1e-9,
	int64(1 << 53), int64(1<<53 + 1), int64(-1<<53 - 1), float64(1 << 53), "9007199254740993", 0x1p62, int64(1 << 62),
	int64(math.MaxInt64), int64(math.MinInt64), 0x1p63, -0x1p63, "9223372036854775807", "9223372036854775808", 1e21, "1000000000000000000000", -1e30,
	math.NaN(), math.Inf(1), math.Inf(-1), "NaN", "+Inf",
	true, false, "true", "false", "TRUE", "", "null", "a", "A", "ab", "a\x00b", "é", "é", "日本語", "🐕", `"<\>&`, "line\nbreak",
}

// source makes the values of an attribute.
type source func(d dice) any

func oneOf(values ...any) source { return func(d dice) any { return pick(d, values...) } }

// mostly is a source in which another's values turn up now and then.
func mostly(usual, rare source) source {
	return func(d dice) any {
		if d.oneIn(200) {
			return rare(d)
		}
		return usual(d)
	}
}

func integers(least, step, count int64) source {
	return func(d dice) any { return least + step*d.Int64N(count) }
}

func texts(format string, count int) source {
	return func(d dice) any { return fmt.Sprintf(format, d.IntN(count)) }
}

func decimals(d dice) any { return float64(d.IntN(200_000)-50_000) / 100 }

func spread(d dice) any { return math.Exp(4 * d.NormFloat64()) }

func uuids(d dice) any {
	return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", d.Uint32(), d.IntN(1<<16), d.IntN(1<<12), d.IntN(1<<12), d.Int64N(1<<48))
}

func phrases(d dice) any {
	return strings.Repeat(pick(d, "GET /cart ", "naïve ", "支払い", "🐕", "x"), pickSkewed(d, 1, 2, 0, 40)) + pick(d, "", "/", "500", "é")
}

func structures(d dice) any {
	return pick[any](d, nil, []any{}, []any{int64(1), "a", true, 2.5}, []byte{1, 2, byte(d.IntN(4))}, "[]",
		map[string]any{"in": pick(d, awkward...)}, map[string]any{"in": map[string]any{"deep": int64(d.IntN(3))}})
}

// attribute is a key with the sources among which each operation chooses, so that blocks differ in form and type.
type attribute struct {
	key     string
	sources []source
}

var attributes = []attribute{
	{"status", []source{oneOf(int64(200), int64(404), int64(500)), oneOf("200", "500"), oneOf(int64(500), 500.0, "500", int64(200))}},
	{"mixed", []source{oneOf(awkward...)}},
	{"user", []source{texts("user-%d", 20_000), texts("user-%d", 20_000), texts("%d", 9000), texts("%04d", 30)}},
	{"request", []source{uuids, texts("%05x", 1<<20), mostly(uuids, texts("%X", 1<<30))}},
	{"size", []source{integers(0, 1, 20_000), integers(-4096, 512, 300), mostly(integers(0, 1, 400), integers(0, 1, 1<<40)), decimals}},
	{"large", []source{integers(1<<53-300, 1, 600), integers(math.MaxInt64-999, 1, 1000), func(d dice) any { return int64(d.Uint64()) }}},
	{"ratio", []source{decimals, spread, mostly(decimals, oneOf(math.NaN(), math.Inf(1), math.Inf(-1), 0.0, "0.5")), mostly(spread, oneOf(awkward...))}},
	{"cached", []source{oneOf(true, false), oneOf(true, "true", "false")}},
	{"région", []source{oneOf("eu", "us", "")}},
	{"phrase", []source{phrases}},
	{"nested", []source{structures}},
	{"error", []source{oneOf("timeout", false, true)}},
	{"name", []source{texts("alias %d", 3)}},
}

const rateKey = "sampleRate"

var rates = oneOf(int64(1), int64(2), int64(10), int64(1000), 2.5, 1.1, "4")
