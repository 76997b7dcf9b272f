package main

import (
	"log"
	"math"
	"slices"
)

const (
	// A system warms up with each of its plans so many times, or for so long.
	warmUps, warmUpMs = 3, 1500
	// So few runs do for a query that takes so long.
	slowRuns, slowMs = 3, 1000
)

// A plan asks one system one question. Each round looks up another trace.
type plan func(round int) (answer, error)

type system struct {
	*summary
	plans func(*truth) []plan
}

// race checks and times the questions in Spaniel and its peers.
func race(o *options, d *dataset, questions []*question) *raceReport {
	r := &raceReport{Workload: d.Name, Spans: d.spans, Rows: d.otlp().Rows}
	if len(o.only) == 0 {
		r.UnmarshalRate = float64(d.spans) / d.otlp().unmarshalSeconds()
	}
	installation := installPeers(o.cache)
	duck := startPeer(duckdb, installation, d)
	defer duck.stop()
	systems := []system{{&duck.summary, duck.plans}}
	for _, name := range o.peers {
		if name == tuned || name == otel && d.fitsMaps() {
			p := startPeer(name, installation, d)
			defer p.stop()
			systems = append(systems, system{&p.summary, p.plans})
		}
	}
	data, s := o.seal("spaniel", d, d.otlp, nil)
	defer data.release()
	defer s.stop()
	systems = append(systems, system{&data.summary, func(t *truth) []plan {
		return []plan{func(round int) (answer, error) { return s.ask(t.question, round) }}
	}})
	for _, q := range questions {
		if !q.hasSQL() {
			log.Printf("%s has no SQL, so only -wide times it", q.Name)
			continue
		}
		log.Print(q.Name)
		r.Queries = append(r.Queries, measure(oracle{duck}.truth(q, o.runs+1), systems, o.runs))
	}
	if len(r.Queries) == 0 {
		fail("there is no query to time beside the peers")
	}
	data.PeakRSS = s.peakRSS()
	r.summarize(systems)
	return r
}

// measure warms each system up and picks its fastest plan, then times the systems in turns,
// so that noise falls on all alike. Every answer is checked.
func measure(right *truth, systems []system, runs int) result {
	r := result{right.Name, pick(right.Trace, nil, &right.Spec), map[string]*timing{}}
	try := func(sys system, p plan, round int) answer {
		a, err := p(round)
		if err == nil {
			err = right.check(a, round, sys.isPeer())
		}
		if t := r.Systems[sys.Name]; err != nil && t.Wrong == "" {
			t.Wrong = err.Error()
		}
		return a
	}
	chosen := map[string]plan{}
	for _, sys := range systems {
		r.Systems[sys.Name] = &timing{}
		best := math.Inf(1)
		for _, p := range sys.plans(right) {
			for i, spent := 0, 0.0; i < warmUps && spent < warmUpMs; i++ {
				ms := try(sys, p, 0).ms
				if spent += ms; ms < best {
					best, chosen[sys.Name] = ms, p
				}
			}
		}
	}
	for round := 1; round <= runs; round++ {
		for _, sys := range systems {
			if t := r.Systems[sys.Name]; t.Wrong == "" && (round <= slowRuns || t.Ms < slowMs) {
				a := try(sys, chosen[sys.Name], round)
				t.Runs, t.SQL = append(t.Runs, a.ms), a.sql
				t.Ms, t.Inexact = median(t.Runs), t.Wrong == "" && sys.isPeer() && right.check(a, round, false) != nil
			}
		}
	}
	r.rate(systems)
	return r
}

// rate gives each right answer its ratio.
func (r result) rate(systems []system) {
	var peers []float64
	for _, sys := range systems {
		if t := r.Systems[sys.Name]; sys.isPeer() && t.Wrong == "" {
			peers = append(peers, t.Ms)
		}
	}
	for _, t := range r.Systems {
		if t.Wrong == "" && len(peers) > 0 {
			t.Ratio = slices.Min(peers) / t.Ms
		}
	}
}
