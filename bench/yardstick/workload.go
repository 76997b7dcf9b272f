package main

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
)

//go:embed workloads/*.json
var workloadFiles embed.FS

// workload is a workload file: the data to generate and the questions to ask of it.
type workload struct {
	Name          string
	Seed          uint64
	ErrorRate     float64 `json:"error_rate"`
	SpansPerTrace [2]int  `json:"spans_per_trace"`
	// Rhythm is how uneven the day's traffic is, from 0 to below 1.
	Rhythm float64
	// Attributes has named groups. "resource", "span", "client" and "producer" apply by themselves.
	Attributes map[string][]attribute
	Services   []*service
	// Queries are what is timed by default. Features are timed when they are asked for.
	Queries, Features []*question
}

type attribute struct {
	Key         string  // may hold {service}, and {i} with Repeat
	Type        string  // string (default), int, float, bool, mixed
	Dist        string  // uniform (default), zipf, lognormal, unique
	Cardinality int     // the drawn number n is in [0, Cardinality)
	Skew        float64 // zipf exponent
	Median      float64 // lognormal
	Sigma       float64 // lognormal
	Decimals    int     // floats are rounded to this many places; 0 keeps them all
	// Values are picked by Dist. Strings may hold {n} {hex} {uuid} {service} and the operation's vars.
	// A mixed attribute's keep their JSON type, and "{int}" and "{float}" are n as a number.
	Values   []any
	OnError  []any   `json:"on_error"` // takes the place of Values and Sparsity on error spans
	Sparsity float64 // share of spans that lack the attribute
	Per      string  // drawn once per span (default), trace, pod or service
	Repeat   int     // makes this many columns, each sparser than the last

	keyHash uint64
}

type service struct {
	Name       string // holds {i} with Repeat
	Repeat     int    // makes this many services
	Pods       int
	Resource   []string // attribute groups
	Attributes []string // attribute groups
	Operations []operation
}

type operation struct {
	Name     string  // may hold {service}, and {i} with Repeat
	Repeat   int     // makes this many operations, each with less weight than the last
	Kind     string  // server (default), client, internal, consumer
	Weight   float64 // above zero: traces start here, this often
	Ms       float64 // median of the time spent outside calls
	Sigma    float64
	Errors   float64 // multiplies the error rate
	Parallel bool    // the calls overlap
	// SampleRates are those of the traces that start here. Each takes one, the first most often.
	SampleRates         []int `json:"sample_rates"`
	Attributes          []string
	Vars                map[string]string // {operation} is always there
	Calls               []call
	Events, Links, Logs []annotation
}

// call names "operation" or "service:operation". A call to another service adds a client or producer span.
type call struct {
	To   string  // with * in it, each call picks one of those that match
	Skew float64 // zipf exponent of that pick
	P    float64 // chance of the call (default 1)
	Max  int     // made 1 to Max times
}

// annotation makes events, links or log records for the spans of an operation.
type annotation struct {
	Name     string  // of an event
	P        float64 // chance that a span has any (default 1)
	Max      int     // it then has 1 to Max
	OnError  bool    `json:"on_error"` // only error spans have it
	Untraced bool    // a log record without trace and span ids
	// Attributes are groups. A log record takes its "body" and "severity" from them.
	Attributes []string
}

// readWorkload takes the name of a built-in workload, or a file.
func readWorkload(name string) *workload {
	text, err := workloadFiles.ReadFile("workloads/" + name + ".json")
	if err != nil {
		if text, err = os.ReadFile(name); err != nil {
			fail("the workload is not shop, fleet or pipeline, nor a file: %w", err)
		}
	}
	var w workload
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&w); err != nil {
		fail("workload %s: %w", name, err)
	}
	if w.SpansPerTrace[1] < max(w.SpansPerTrace[0], 1) {
		fail("spans_per_trace must be the least and the most spans of a trace")
	}
	columns := newCallGraph(&w).columns
	for _, q := range slices.Concat(w.Queries, w.Features) {
		q.validate()
		q.columns = columns
	}
	return &w
}

// choose gives the questions of these names, where "queries" and "features" stand for all of their kind.
func (w *workload) choose(names []string) (chosen []*question) {
	all := slices.Concat(w.Queries, w.Features)
	for _, name := range names {
		switch i := slices.IndexFunc(all, func(q *question) bool { return q.Name == name }); {
		case name == "queries":
			chosen = append(chosen, w.Queries...)
		case name == "features":
			chosen = append(chosen, w.Features...)
		case i >= 0:
			chosen = append(chosen, all[i])
		default:
			fail("no query %q among %v", name, each(all, func(q *question) string { return q.Name }))
		}
	}
	return chosen
}

func numbered(text string, i int) string { return strings.ReplaceAll(text, "{i}", strconv.Itoa(i)) }

// attributes expands the named groups for one service. A later key replaces an earlier one.
func (w *workload) attributes(s *service, vars map[string]string, groups ...string) (out []attribute) {
	pairs := []string{"{service}", s.Name}
	for k, v := range vars {
		pairs = append(pairs, "{"+k+"}", v)
	}
	fill := strings.NewReplacer(pairs...).Replace
	for _, group := range groups {
		if w.Attributes[group] == nil {
			fail("no attribute group %q", group)
		}
		for _, definition := range w.Attributes[group] {
			for i := range max(definition.Repeat, 1) {
				a := definition
				a.Key = numbered(fill(a.Key), i)
				a.keyHash = hash(a.Key)
				a.Type = cmp.Or(a.Type, "string")
				a.Sparsity = 1 - (1-a.Sparsity)/float64(i+1)
				a.Values = each(a.Values, func(v any) any {
					if text, ok := v.(string); ok && strings.Contains(text, "{") {
						return fill(text)
					}
					return v
				})
				out = append(slices.DeleteFunc(out, func(b attribute) bool { return b.Key == a.Key }), a)
			}
		}
	}
	return out
}
