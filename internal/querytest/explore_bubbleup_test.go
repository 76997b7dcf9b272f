package querytest

import (
	"maps"
	"math"
	"slices"

	"github.com/stretchr/testify/require"
)

type shares struct{ Selection, Baseline float64 }

type rangeShares struct {
	Min, Max float64
	shares
}

type bubbleUpReply struct {
	Warnings            []string
	Stats               Stats
	Selection, Baseline struct {
		Count float64
		Rows  int
	}
	Columns []bubbleUpColumn
	LeftOut int `json:"columns_left_out"`
}

type bubbleUpColumn struct {
	Column, Restates string
	Score            float64
	Cut              bool
	MaxError         float64 `json:"max_error"`
	Present, Other   shares
	Values           []struct {
		Value     any
		Truncated bool
		shares
	}
	Histogram []rangeShares
	Range     *rangeShares
}

// placed is a row's value in a column, with its share of its side.
type placed struct {
	value any
	shares
}

func (s *shares) add(other shares) {
	s.Selection, s.Baseline = s.Selection+other.Selection, s.Baseline+other.Baseline
}

func (r *round) checkBubbleUp(a asker) {
	s := r.scope(a)
	s.body["breakdowns"] = s.Breakdowns
	selection := &request{Filters: []filter{a.filter(nil)}}
	body := map[string]any{"query": s.body, "selection": selection.Filters}
	from, to := int64(0), int64(math.MaxInt64)
	if a.oneIn(3) {
		from, to = Epoch+a.Int64N(a.seconds), Epoch+a.seconds
		body["time_box"] = map[string]int64{"start_time": from, "end_time": to}
	}
	var got bubbleUpReply
	asked := r.explore("bubbleup", s, body, &got)

	var total, whole shares
	rows, values := 0, map[string][]placed{}
	for _, stored := range s.selected {
		weight := shares{Baseline: stored.weight}
		if selection.keeps(stored) && from <= stored.second && stored.second < to {
			weight, rows = shares{Selection: stored.weight}, rows+1
		}
		total.add(weight)
		share := shares{weight.Selection / max(got.Selection.Count, 1), weight.Baseline / max(got.Baseline.Count, 1)}
		whole.add(share)
		for name, v := range ownFields(stored.fields) {
			values[name] = append(values[name], placed{v, share})
		}
	}
	require.Equal(r.t, []int{rows, len(s.selected) - rows}, []int{got.Selection.Rows, got.Baseline.Rows}, asked)
	require.InDeltaSlice(r.t, []float64{total.Selection, total.Baseline}, []float64{got.Selection.Count, got.Baseline.Count}, 1e-9*(total.Selection+total.Baseline), asked)
	var names []string
	for i, c := range got.Columns {
		names = append(names, c.Column)
		require.True(r.t, c.Score >= 0 && c.Score <= got.Columns[max(i-1, 0)].Score && c.Score <= 1, asked)
		r.checkColumn(c, values[c.Column], whole, asked)
	}
	require.ElementsMatch(r.t, slices.Collect(maps.Keys(values)), names, asked)
}

func (r *round) checkColumn(c bubbleUpColumn, values []placed, whole shares, asked string) {
	const rounding = 1e-9
	near := func(want, got shares, short float64, what any) {
		for _, by := range []float64{want.Selection - got.Selection, want.Baseline - got.Baseline} {
			require.True(r.t, -rounding <= by && by <= short+rounding, "%s\n%s, %v: %v, not %v", asked, c.Column, what, got, want)
		}
	}
	isNumber := func(v any) bool { return !is[string](v) && isFinite(numberOf(v)) }
	var present, numeric, binned shares
	byText, texts := map[string]shares{}, map[string]shares{}
	var numbers []placed
	for _, placed := range values {
		present.add(placed.shares)
		sums := []map[string]shares{byText, texts}
		if isNumber(placed.value) {
			numbers, sums = append(numbers, placed), sums[:1]
			numeric.add(placed.shares)
		}
		for _, sum := range sums {
			text := textOf(placed.value)
			sum[text] = shares{sum[text].Selection + placed.Selection, sum[text].Baseline + placed.Baseline}
		}
	}
	near(present, c.Present, 0, "present")
	listed := c.Other
	for _, v := range c.Values {
		listed.add(v.shares)
		switch {
		case v.Value == nil:
			near(shares{whole.Selection - present.Selection, whole.Baseline - present.Baseline}, v.shares, 0, nil)
		case v.Truncated:
		case is[float64](v.Value):
			near(byText[textOf(v.Value)], v.shares, c.MaxError, v.Value)
		default:
			near(texts[textOf(v.Value)], v.shares, c.MaxError, v.Value)
		}
	}
	near(whole, listed, 0, "all values")
	if idDigits[c.Column] > 0 {
		return
	}
	require.True(r.t, !c.Cut || len(texts) > 200, "%s\n%s is cut", asked, c.Column)
	for _, bin := range c.Histogram {
		binned.add(bin.shares)
	}
	near(numeric, binned, 0, "all bins")
	if c.Range != nil {
		c.Histogram = append(c.Histogram, *c.Range)
	}
	for _, bin := range c.Histogram {
		var within shares
		for _, placed := range numbers {
			if f := floatOf(placed.value); bin.Min <= f && f <= bin.Max {
				within.add(placed.shares)
			}
		}
		near(within, bin.shares, 0, bin)
	}
}
