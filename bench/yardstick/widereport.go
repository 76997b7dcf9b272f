package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

type wideReport struct {
	Workload string   `json:"workload"`
	Spans    int      `json:"spans"`
	Figures  []figure `json:"figures"`
}

type figure struct {
	Case  string  `json:"case"`
	Name  string  `json:"name"`
	Value float64 `json:"value,omitempty"`
	Unit  string  `json:"unit,omitempty"`
	// Reference is the same figure in the state that the case is held against, and Ratio how many times worse Value is.
	Reference float64   `json:"reference,omitempty"`
	Ratio     float64   `json:"ratio,omitempty"`
	FirstMs   float64   `json:"first_ms,omitempty"`
	Runs      []float64 `json:"runs,omitempty"`
	Note      string    `json:"note,omitempty"`
	Wrong     string    `json:"wrong,omitempty"`
}

// against adds the reference of a figure of which less is better.
func (f figure) against(reference float64) figure {
	f.Reference, f.Ratio = reference, f.Value/reference
	return f
}

func mebibytes(name string, bytes int64) figure {
	return figure{Name: name, Value: float64(bytes) / (1 << 20), Unit: "MiB"}
}

// addTimes adds a figure for each trial, and if there are references, the ratios to them and their mean.
func (v *survey) addTimes(times, references []*trial) {
	var ratios []float64
	for i, r := range times {
		f := figure{Name: r.right.Name, Value: median(r.runs), Unit: "ms", FirstMs: r.first, Runs: r.runs, Note: describeTiers(r.segments)}
		if r.wrong != nil {
			f.Wrong = r.wrong.Error()
		} else if references != nil {
			f = f.against(median(references[i].runs))
			ratios = append(ratios, f.Ratio)
		}
		v.add(f)
	}
	if len(ratios) == len(times) && len(ratios) > 1 {
		v.add(figure{Name: "geometric mean", Ratio: geometricMean(ratios), Note: fmt.Sprintf("worst %.2f", slices.Max(ratios))})
	}
}

func describeTiers(segments map[string]int) string {
	var tiers []string
	for _, tier := range slices.Sorted(maps.Keys(segments)) {
		if segments[tier] > 0 {
			tiers = append(tiers, fmt.Sprint(tier, " ", segments[tier]))
		}
	}
	return strings.Join(tiers, ", ")
}

func (r *wideReport) faults() (faults []string) {
	for _, f := range r.Figures {
		if f.Wrong != "" {
			faults = append(faults, fmt.Sprintf("%s, %s: %s", f.Case, f.Name, f.Wrong))
		}
	}
	return faults
}

func (r *wideReport) print() {
	fmt.Printf("\n%s, %d spans, Spaniel alone (ratio: how many times worse than the reference, so lower is better)\n\n", r.Workload, r.Spans)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "case\tname\t%9s\t\treference\t%7s\tfirst ms\tworst ms\tnote\n", "value", "ratio")
	for _, f := range r.Figures {
		fmt.Fprintf(table, "%s\t%s\t%9s\t%s\t%9s\t%7s\t%8s\t%8s\t%s\n", f.Case, f.Name, cell(f.Value, 1), f.Unit, cell(f.Reference, 1), cell(f.Ratio, 2),
			cell(f.FirstMs, 1), cell(slices.Max(append([]float64{0}, f.Runs...)), 1), pick(f.Wrong != "", "WRONG", f.Note))
	}
	ensure(table.Flush())
}

func cell(v float64, decimals int) string {
	return pick(v == 0, "", strconv.FormatFloat(v, 'f', pick(v >= 1000, 0, decimals), 64))
}
