package engine

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/backend/scan"
)

// TimeBox is what a column restates if it is a clock.
const TimeBox = "time_box"

// judge tells the columns that say no more than the selection's own filters. That a column separates the sides
// perfectly is not enough, since a cause may do so too.
type judge struct {
	request *query.BubbleUp
	own     []ownColumn
}

type ownColumn struct {
	name    string
	tally   *scan.Tally // nil if no row has it
	profile []scan.Sides
	words   []string
}

func newJudge(request *query.BubbleUp, comparison *scan.Comparison) *judge {
	j := &judge{request: request}
	for _, name := range request.Own() {
		own := ownColumn{name: name, tally: comparison.Columns[name], words: wordsOf(name)}
		if own.tally != nil {
			own.profile = profileOf(own.tally)
		}
		j.own = append(j.own, own)
	}
	return j
}

// restated gives the selection's column that another restates, or "".
func (j *judge) restated(d *Difference) string {
	const perfect = 0.99
	if slices.ContainsFunc(j.own, func(own ownColumn) bool { return own.name == d.Column }) {
		return d.Column
	}
	inputs, profile, words := j.request.Plan.Inputs(d.Column), profileOf(d.tally), wordsOf(d.Column)
	for _, own := range j.own {
		switch {
		case slices.Contains(inputs, own.name), isOutcome(own.name) && isOutcome(d.Column),
			len(profile) > 2 && slices.EqualFunc(profile, own.profile, sameWeights),
			own.tally != nil && isRescaled(d.tally, own.tally),
			d.separation >= perfect && slices.ContainsFunc(words, func(word string) bool { return slices.Contains(own.words, word) }):
			return own.name
		}
	}
	if j.request.Boxed && d.Score > 0 && j.isClock(&d.tally.Numbers) {
		return TimeBox
	}
	return ""
}

// isOutcome reports whether OpenTelemetry sets a column when a span fails.
func isOutcome(name string) bool {
	return slices.Contains([]string{"error", "error.type", "status_code", "status_message"}, name) || strings.HasPrefix(name, "exception.")
}

var synonyms = map[string]string{
	"error": "status", "exception": "status", "failed": "status", "latency": "duration", "elapsed": "duration", "slow": "duration",
	"code": "", "name": "", "type": "", "count": "", "size": "", "version": "",
}

// wordsOf lists the words of a name that say what it is about. A namespace such as http. does not.
func wordsOf(name string) (words []string) {
	if namespace, rest, ok := strings.Cut(name, "."); ok && synonyms[namespace] == "" {
		name = rest
	}
	for _, word := range strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if synonym, ok := synonyms[word]; ok {
			word = synonym
		}
		if len(word) > 3 {
			words = append(words, word)
		}
	}
	return words
}

// profileOf gives the weights of the heaviest values. Columns that map one to one have the same.
func profileOf(t *scan.Tally) (weights []scan.Sides) {
	const heaviest = 8
	for _, counted := range t.Texts {
		weights = append(weights, counted.Weight)
	}
	if t.Numbers.Exact() {
		for _, bin := range t.Numbers.List() {
			weights = append(weights, bin.Weight)
		}
	}
	slices.SortFunc(weights, func(a, b scan.Sides) int { return cmp.Or(cmp.Compare(b[0], a[0]), cmp.Compare(b[1], a[1])) })
	return weights[:min(len(weights), heaviest)]
}

func sameWeights(a, b scan.Sides) bool {
	const rounding = 1e-9
	return math.Abs(a[0]-b[0]) <= rounding*a[0] && math.Abs(a[1]-b[1]) <= rounding*a[1]
}

// isRescaled reports whether two columns are the same numbers in other units, going by the extremes of each side.
func isRescaled(a, b *scan.Tally) bool {
	const rounding = 1e-4
	x, y := extremesOf(&a.Numbers), extremesOf(&b.Numbers)
	inner := func(f float64) bool { return rounding < f && f < 1-rounding } // two columns of two values always fit
	return sameWeights(a.Present, b.Present) && slices.ContainsFunc(y, inner) &&
		slices.EqualFunc(x, y, func(p, q float64) bool { return math.Abs(p-q) <= rounding*q+rounding*rounding })
}

// extremesOf puts the least and the greatest number of each side on a scale from 0 to 1. One that is lacking is not finite.
func extremesOf(b *scan.Bins) (extremes []float64) {
	least, greatest := min(b.Least[0], b.Least[1]), max(b.Greatest[0], b.Greatest[1])
	for _, f := range slices.Concat(b.Least[:], b.Greatest[:]) {
		extremes = append(extremes, (f-least)/(greatest-least))
	}
	return extremes
}

// isClock reports whether the selection's numbers are times near its box, in seconds or a fraction of them.
func (j *judge) isClock(b *scan.Bins) bool {
	const slack, earliest = 600, 1e9
	box := j.request.Selection.Grid
	return slices.ContainsFunc([]float64{1, 1e3, 1e6, 1e9}, func(unit float64) bool {
		least, greatest := b.Least[scan.Selection]/unit, b.Greatest[scan.Selection]/unit
		return max(float64(box.Start-slack), earliest) <= least && least <= greatest && greatest <= float64(box.End+slack)
	})
}
