package querytest

import (
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
)

// leadIn is how long before a range a span may have begun, and still count towards CONCURRENCY.
const leadIn = 86_400

// period is a time range, and the length of its buckets if it has any.
type period struct{ start, end, step int64 }

// cell is a group in a bucket, or in the whole range.
type cell struct {
	*group
	bucket int64 // its start, or wholeRange
}

const wholeRange = -1

func (c cell) rows() []row {
	if c.bucket == wholeRange {
		return c.group.rows
	}
	return c.began[c.bucket]
}

// cut puts the group's rows in the buckets in which they began.
func (g *group) cut() {
	if g.began != nil || g.step == 0 {
		return
	}
	g.began = map[int64][]row{}
	for _, r := range g.rows {
		g.began[r.second-r.second%g.step] = append(g.began[r.second-r.second%g.step], r)
	}
}

// spread puts the group's rows in the buckets in which they ran, if they count.
func (g *group) spread(counts func(row) bool) {
	g.ran = map[int64][]row{}
	for _, r := range slices.DeleteFunc(slices.Concat(g.earlier, g.rows), func(r row) bool { return !counts(r) }) {
		first := max(r.second, g.start)
		for at := first - first%g.step; at < g.end && r.overlap(max(at, g.start), min(at+g.step, g.end)) > 0; at += g.step {
			g.ran[at] = append(g.ran[at], r)
		}
	}
}

func (r row) length() float64 {
	if ms := numberOf(r.fields["duration_ms"]); isFinite(ms) {
		return max(math.RoundToEven(floatOf(ms)*1e6), 0)
	}
	return 0
}

// overlap is the nanoseconds for which a row ran between two seconds.
func (r row) overlap(from, to int64) float64 {
	begins := float64(r.nanos)
	return max(min(begins+r.length(), float64(to-r.second)*1e9)-max(begins, float64(from-r.second)*1e9), 0)
}

func (q *request) countsTowardsConcurrency(r row) bool {
	return slices.ContainsFunc(q.Calculations, func(c calculation) bool { return c.Op == "CONCURRENCY" && c.keeps(r) })
}

// in gives the result of any calculation but HEATMAP, or of a formula.
func (c calculation) in(at cell) bounds {
	switch inner, isRate := strings.CutPrefix(c.Op, "RATE_"); {
	case c.operands != nil:
		return arithmetic(c.symbol, c.operands[0].in(at), c.operands[1].in(at))
	case c.Op == "CONCURRENCY":
		return c.concurrency(at)
	case isRate:
		c.Op = inner
		return c.change(at)
	}
	return c.over(c.own(at.rows()))
}

func (c calculation) concurrency(at cell) bounds {
	rows, from, to := at.ran[at.bucket], max(at.bucket, at.start), min(at.bucket+at.step, at.end)
	if at.bucket == wholeRange {
		rows, from, to = slices.Concat(at.earlier, at.group.rows), at.start, at.end
	}
	var sum, size float64
	for _, r := range c.own(rows) {
		sum, size = sum+r.weight*r.overlap(from, to), size+r.weight*r.length()
	}
	length := float64(to-from) * 1e9
	return around(sum/length, (rounding*sum+1e-15*size)/length)
}

// change is that since the last earlier bucket with a value, or that from the first such bucket to the last.
func (c calculation) change(at cell) bounds {
	at.cut()
	buckets := slices.DeleteFunc(slices.Sorted(maps.Keys(at.began)), func(bucket int64) bool {
		hasNumber := func(r row) bool { return c.keeps(r) && isFinite(numberOf(r.fields[c.Column])) }
		return at.bucket != wholeRange && bucket > at.bucket || !slices.ContainsFunc(at.began[bucket], hasNumber)
	})
	last := len(buckets) - 1
	if last < 1 || at.bucket != wholeRange && buckets[last] != at.bucket {
		return bounds{}
	}
	before := buckets[last-1]
	if at.bucket == wholeRange {
		before = buckets[0]
	}
	return arithmetic("-", c.in(cell{at.group, buckets[last]}), c.in(cell{at.group, before}))
}

// arithmetic counts null as 0, as expressions do. A divisor is either 0 or well away from it.
func arithmetic(symbol string, a, b bounds) bounds {
	ends := func(of bounds) []float64 {
		float := func(f *big.Float) float64 { nearest, _ := f.Float64(); return nearest }
		if of.isNull() {
			return []float64{0}
		}
		return []float64{float(of.low), float(of.high)}
	}
	var results []float64
	slack := 0.0
	for _, x := range ends(a) {
		for _, y := range ends(b) {
			if symbol == "/" && y == 0 {
				return bounds{}
			}
			result := map[string]float64{"+": x + y, "-": x - y, "*": x * y, "/": x / y}[symbol]
			if results, slack = append(results, result), max(slack, math.Abs(result)); symbol == "+" || symbol == "-" {
				slack = max(slack, math.Abs(x), math.Abs(y))
			}
		}
	}
	if a.isExact() && b.isExact() && slack < maxJSONInteger && symbol != "/" && (a.isNull() || a.low.IsInt()) && (b.isNull() || b.low.IsInt()) {
		slack = 0
	}
	return bounds{exactly(slices.Min(results) - rounding*slack), exactly(slices.Max(results) + rounding*slack)}
}
