package main

import (
	"cmp"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	day        = 86400
	batchSpans = 2048
)

type span struct {
	*node
	trace, id, parent uint64
	pod               uint64
	start, end        int64
	arrival           int64 // at the collector
	rate              int
	failed            bool
}

// generator makes the same spans for the same workload, however they are batched.
type generator struct {
	*callGraph
	*rand.Rand
	pending []span // made, not yet in a batch
	room    int    // spans left to the trace being made
}

func newGenerator(w *workload) *generator {
	return &generator{callGraph: newCallGraph(w), Rand: rand.New(rand.NewPCG(w.Seed, 0))}
}

// batches makes total spans, whose traces start in the day before end. Each batch has the size spans that reach
// the collector first, so a trace can lie in two batches, and children come before parents.
func (g *generator) batches(total int, end int64, size int) iter.Seq[batch] {
	return func(yield func(batch) bool) {
		for made := 0; made < total; {
			made += g.addTrace(made, total, end)
			enough := pick(made == total, 1, size*5/4)
			if len(g.pending) < enough {
				continue
			}
			slices.SortStableFunc(g.pending, func(a, b span) int { return cmp.Or(cmp.Compare(a.arrival, b.arrival), cmp.Compare(a.end, b.end)) })
			rest := g.pending
			for len(rest) >= enough {
				n := min(size, len(rest))
				if !yield(newBatch(g.Seed, rest[:n])) {
					return
				}
				rest = rest[n:]
			}
			g.pending = append(g.pending[:0], rest...)
		}
	}
}

// addTrace gives the number of spans that it added to those pending.
func (g *generator) addTrace(made, total int, end int64) int {
	const attempts = 1000
	u := float64(made) / float64(total)
	u += g.Rhythm * math.Sin(2*math.Pi*u) / (2 * math.Pi)
	before := len(g.pending)
	for range attempts {
		start := (end-day)*1e9 + int64(u*(day-30)*1e9) + g.Int64N(1e9)
		g.room = min(g.SpansPerTrace[1], total-made)
		root, trace := g.root(), span{trace: g.Uint64()}
		if rates := root.SampleRates; len(rates) > 0 {
			trace.rate = rates[int(zipf(unit(mix(trace.trace+1)), len(rates), 1))]
		}
		g.grow(root, trace, start)
		if n := len(g.pending) - before; n >= g.SpansPerTrace[0] || made+n == total {
			return n
		}
		g.pending = g.pending[:before]
	}
	fail("the call graph makes no trace of %d spans", g.SpansPerTrace[0])
	return 0
}

func (g *generator) root() (chosen *node) {
	sum := 0.0
	for _, n := range g.roots {
		if sum += n.Weight; g.Float64()*sum < n.Weight {
			chosen = n
		}
	}
	return chosen
}

func (g *generator) target(e edge) *node {
	if len(e.targets) == 1 {
		return e.targets[0]
	}
	return e.targets[int(zipf(unit(g.Uint64()), len(e.targets), e.Skew))]
}

// grow makes a span of n and all the spans below it.
func (g *generator) grow(n *node, parent span, start int64) span {
	g.room--
	pod := mix(parent.trace^n.host.nameHash) % uint64(max(n.host.Pods, 1))
	s := span{
		node: n, trace: parent.trace, id: g.Uint64() | 1, parent: parent.id, start: start, rate: parent.rate,
		pod: mix(g.Seed ^ n.host.nameHash + pod),
	}
	s.failed = g.Float64() < 0.52*g.ErrorRate*cmp.Or(n.Errors, 1) // the rest spread up from calls
	own := n.Ms * 1e6 * math.Exp(cmp.Or(n.Sigma, 0.6)*g.NormFloat64())
	if g.Float64() < 0.02 {
		own *= min(3/math.Pow(g.Float64(), 0.7), 500) // a Pareto tail
	}
	next := start + int64(own*0.3)
	done := next
	for _, e := range n.edges {
		if g.Float64() >= cmp.Or(e.P, 1) {
			continue
		}
		for i := g.IntN(max(e.Max, 1)); i >= 0 && g.room > 0; i-- {
			next += 5000 + g.Int64N(50000)
			to := g.target(e)
			if to.Kind == "consumer" { // nobody waits for it
				g.grow(to, s, next+int64(own+g.ExpFloat64()*2e7))
				continue
			}
			child := g.grow(to, s, next)
			s.failed = s.failed || child.failed && g.Float64() < 0.6
			if done = max(done, child.end); !n.Parallel {
				next = done
			}
		}
	}
	s.end = done + int64(own*0.7) + 1
	const exportInterval = 5e9
	s.arrival = s.end + exportInterval - (s.end+int64(s.pod%exportInterval))%exportInterval
	g.pending = append(g.pending, s)
	return s
}
