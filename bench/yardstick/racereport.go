package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

type raceReport struct {
	Workload      string     `json:"workload"`
	Spans         int        `json:"spans"`
	Rows          int        `json:"rows"`
	UnmarshalRate float64    `json:"pdata_unmarshal_spans_per_second,omitempty"`
	Systems       []*summary `json:"systems"`
	Queries       []result   `json:"queries"`
}

type summary struct {
	Name              string  `json:"name"`
	Version           string  `json:"version,omitempty"`
	GeomeanRatio      float64 `json:"geomean_ratio"`
	WorstRatio        float64 `json:"worst_ratio"`
	Rows              int     `json:"rows,omitempty"`
	Bytes             int64   `json:"bytes"`
	LoadSeconds       float64 `json:"load_seconds"`
	CompactSeconds    float64 `json:"compact_seconds"`
	LoadCPUSeconds    float64 `json:"load_cpu_seconds,omitempty"`
	CompactCPUSeconds float64 `json:"compact_cpu_seconds,omitempty"`
	LoadPeakRSS       int64   `json:"load_peak_rss,omitempty"`
	PeakRSS           int64   `json:"peak_rss,omitempty"`
	Kept              bool    `json:"kept,omitempty"` // the load figures are from an earlier run
}

func (s *summary) isPeer() bool { return s.Name != "spaniel" }

type result struct {
	Name    string             `json:"name"`
	Spec    *spec              `json:"spec,omitempty"`
	Systems map[string]*timing `json:"systems"`
}

type timing struct {
	Ms      float64   `json:"ms"`    // the median
	Ratio   float64   `json:"ratio"` // the fastest peer's time over this one; 0 if wrong
	Runs    []float64 `json:"runs"`
	Wrong   string    `json:"wrong,omitempty"`
	Inexact bool      `json:"inexact,omitempty"` // a peer's estimate is outside the tolerance that Spaniel must meet
	SQL     string    `json:"sql,omitempty"`
}

func (r *raceReport) summarize(systems []system) {
	for _, sys := range systems {
		ratios := each(r.Queries, func(q result) float64 { return q.Systems[sys.Name].Ratio })
		sys.GeomeanRatio, sys.WorstRatio = geometricMean(ratios), slices.Min(ratios)
		r.Systems = append(r.Systems, sys.summary)
	}
}

func (r *raceReport) faults() (faults []string) {
	for _, q := range r.Queries {
		for _, s := range r.Systems {
			if wrong := q.Systems[s.Name].Wrong; wrong != "" {
				faults = append(faults, fmt.Sprintf("%s, %s: %s", s.Name, q.Name, wrong))
			}
		}
	}
	return faults
}

func (r *raceReport) print() {
	fmt.Printf("\n%s, %d spans in %d rows: median ms (ratio: the fastest peer's time over this one, so higher is better)\n\n", r.Workload, r.Spans, r.Rows)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', tabwriter.AlignRight)
	line := func(title, format string, cell func(*summary) any) {
		cells := each(r.Systems, func(s *summary) string { return fmt.Sprintf(format, cell(s)) })
		fmt.Fprintf(table, "%-30s\t%s\t\n", title, strings.Join(cells, "\t"))
	}
	line("", "%s", func(s *summary) any { return s.Name })
	line("", "%s", func(s *summary) any { return s.Version })
	for _, q := range r.Queries {
		line(q.Name, "%s", func(s *summary) any {
			t := q.Systems[s.Name]
			return pick(t.Wrong != "", "WRONG", fmt.Sprintf("%s%.1f (%.2f)", pick(t.Inexact, "~", ""), t.Ms, t.Ratio))
		})
	}
	line("", "%s", func(*summary) any { return "" })
	line("geometric mean ratio", "%.2f", func(s *summary) any { return s.GeomeanRatio })
	line("worst ratio", "%.2f", func(s *summary) any { return s.WorstRatio })
	line("bytes per span", "%.1f", func(s *summary) any { return float64(s.Bytes) / float64(r.Spans) })
	line("load, spans/s", "%.0f", func(s *summary) any { return float64(r.Spans) / s.LoadSeconds })
	line("then compaction, s", "%.1f", func(s *summary) any { return s.CompactSeconds })
	ensure(table.Flush())
	fmt.Println("\n~ marks a peer's estimate outside the tolerance that Spaniel must meet.")
	fmt.Println("Load rates are not like for like: the peers read a Parquet file (timed when their cache was built), Spaniel takes OTLP over HTTP.")
	if r.UnmarshalRate > 0 {
		fmt.Printf("pdata alone unmarshals the same requests at %.0f spans/s on 2 threads: the ceiling of any collector pipeline.\n", r.UnmarshalRate)
	}
	s := r.Systems[len(r.Systems)-1]
	fmt.Printf("Spaniel%s: %.1f CPU s to ingest, %.1f to flush, peak RSS %d MiB by then, %d MiB on disk. Peak RSS after the queries: %d MiB.\n",
		pick(s.Kept, " (when the kept data was loaded)", ""), s.LoadCPUSeconds, s.CompactCPUSeconds, s.LoadPeakRSS>>20, s.Bytes>>20, s.PeakRSS>>20)
}
