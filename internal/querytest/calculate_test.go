package querytest

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"sort"
)

// The tolerances.
const (
	rounding        = 1e-11
	percentileError = 0.01
	distinctError   = 0.02
	// maxExactDistinct is the most distinct values that must be counted exactly.
	maxExactDistinct = 4096
)

var percentiles = map[string]float64{
	"P001": 0.1, "P01": 1, "P05": 5, "P10": 10, "P20": 20, "P25": 25, "P50": 50, "P75": 75, "P80": 80, "P90": 90, "P95": 95, "P99": 99, "P999": 99.9,
	"P5": 5, "P42": 42, "P0.5": 0.5, "P66.6": 66.6, "P99.95": 99.95,
}

// bounds is the results that are right for a calculation. The zero value stands for null.
type bounds struct{ low, high *big.Float }

func only(result *big.Float) bounds { return bounds{result, result} }

func around(result, by float64) bounds { return bounds{exactly(result - by), exactly(result + by)} }

func (b bounds) isNull() bool { return b.low == nil }

func (b bounds) isExact() bool { return b.isNull() || b.low.Cmp(b.high) == 0 }

func (b bounds) contains(other bounds) bool {
	if b.isNull() || other.isNull() {
		return b.isNull() == other.isNull()
	}
	return b.low.Cmp(other.low) <= 0 && other.high.Cmp(b.high) <= 0
}

func (b bounds) String() string {
	if b.isNull() {
		return "null"
	}
	return fmt.Sprintf("%.25g to %.25g", b.low, b.high)
}

// term is a finite number with the weight of its row.
type term struct {
	number any
	weight float64
}

func termsOf(rows []row, column string) (terms []term) {
	for _, r := range rows {
		if number := numberOf(r.fields[column]); isFinite(number) {
			terms = append(terms, term{number, r.weight})
		}
	}
	return terms
}

func compareTerms(a, b term) int { return compareNumbers(a.number, b.number) }

// over gives the result of a calculation that depends only on the values of some rows, other than HEATMAP.
func (c calculation) over(rows []row) bounds {
	switch c.Op {
	case "COUNT":
		var ones []term
		for _, r := range rows {
			if c.Column == "" || r.fields[c.Column] != nil {
				ones = append(ones, term{int64(1), r.weight})
			}
		}
		return sumOf(ones)
	case "COUNT_DISTINCT":
		return distinctOf(rows, c.Column)
	}
	terms := termsOf(rows, c.Column)
	switch {
	case len(terms) == 0:
		return bounds{}
	case c.Op == "SUM":
		return sumOf(terms)
	case c.Op == "AVG":
		sum, size, weight := totals(terms)
		return around(sum/weight, rounding*size/weight)
	case c.Op == "MIN":
		return only(exactly(slices.MinFunc(terms, compareTerms).number))
	case c.Op == "MAX":
		return only(exactly(slices.MaxFunc(terms, compareTerms).number))
	}
	return percentileOf(terms, percentiles[c.Op])
}

// totals adds up the weighted terms, their sizes and their weights.
func totals(terms []term) (sum, size, weight float64) {
	for _, t := range terms {
		weighted := t.weight * floatOf(t.number)
		sum, size, weight = sum+weighted, size+math.Abs(weighted), weight+t.weight
	}
	return sum, size, weight
}

// sumOf is exact for unweighted integers of any size, and wherever floats need no rounding.
func sumOf(terms []term) bounds {
	if !slices.ContainsFunc(terms, func(t term) bool { return t.weight != 1 || !is[int64](t.number) }) {
		sum, next := new(big.Int), new(big.Int)
		for _, t := range terms {
			sum.Add(sum, next.SetInt64(t.number.(int64)))
		}
		return only(new(big.Float).SetInt(sum))
	}
	sum, size, _ := totals(terms)
	fraction := func(t term) bool { return !is[int64](narrowed(t.number)) || !is[int64](narrowed(t.weight)) }
	if size < maxJSONInteger && !slices.ContainsFunc(terms, fraction) {
		return only(exactly(sum))
	}
	return around(sum, rounding*size)
}

func distinctOf(rows []row, column string) bounds {
	seen := map[string]bool{}
	for _, r := range rows {
		if v := r.fields[column]; v != nil {
			seen[textOf(v)] = true
		}
	}
	count := float64(len(seen))
	if count <= maxExactDistinct {
		return only(exactly(count))
	}
	return around(count, distinctError*count)
}

// percentileOf is near the least number at or below which that share of the weight lies.
// Where rounding decides between two numbers, it is near either.
func percentileOf(terms []term, percent float64) bounds {
	slices.SortFunc(terms, compareTerms)
	_, _, weight := totals(terms)
	at := func(rank float64) (number float64) {
		for i := 0; i < len(terms) && rank > 0; i++ {
			number, rank = floatOf(terms[i].number), rank-terms[i].weight
		}
		return number
	}
	rank := weight * percent / 100
	low, high := at(rank*(1-rounding)), at(rank*(1+rounding))
	if !slices.ContainsFunc(terms, func(t term) bool { return t.weight != math.Floor(t.weight) }) {
		high = low
	}
	return bounds{exactly(low - percentileError*math.Abs(low)), exactly(high + percentileError*math.Abs(high))}
}

// widestBin bounds the step of a heatmap over some numbers, so that one bin for them all is not right.
func widestBin(terms []term) float64 {
	if len(terms) == 0 {
		return 0
	}
	least, greatest := floatOf(slices.MinFunc(terms, compareTerms).number), floatOf(slices.MaxFunc(terms, compareTerms).number)
	return max((greatest-least)/16, math.Abs(greatest)*1e-9, 1)
}

// checkHeatmap takes the reply's bins, and checks that each has the weight of the numbers in it.
func checkHeatmap(got any, terms []term, widest float64) error {
	h, _ := got.(map[string]any)
	if (got == nil) != (len(terms) == 0) {
		return fmt.Errorf("it is %v for %d numbers", got, len(terms))
	} else if got == nil {
		return nil
	}
	counts, low, step := h["counts"].([]any), h["min_value"].(float64), h["step_size"].(float64)
	if step <= 0 || step > widest || low+step*float64(len(counts)) != h["max_value"] {
		return fmt.Errorf("the bins of %v are not even, or are wider than %g", h, widest)
	}
	want := make([]float64, len(counts))
	for _, t := range terms {
		bin := sort.Search(len(counts)+1, func(edge int) bool { return low+step*float64(edge) > floatOf(t.number) }) - 1
		if bin < 0 || bin == len(counts) {
			return fmt.Errorf("%v has no bin for %v", h, t.number)
		}
		want[bin] += t.weight
	}
	if !slices.EqualFunc(want, counts, func(w float64, c any) bool { return math.Abs(w-c.(float64)) <= rounding*w }) {
		return fmt.Errorf("%v should have the counts %v", h, want)
	}
	return nil
}
