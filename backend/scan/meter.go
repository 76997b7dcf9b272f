package scan

import (
	"runtime"
	"time"
)

// Budget accounts for a query's memory. It is safe for concurrent use.
type Budget interface {
	// Charge adds bytes, or gives them back if negative. After an error they count as added.
	Charge(bytes int) error
}

// overBudget marks the error that ends a whole scan, where others end only an input's.
type overBudget struct{ error }

func (o overBudget) Unwrap() error { return o.error }

func charge(budget Budget, bytes int) error {
	if err := budget.Charge(bytes); err != nil {
		return overBudget{err}
	}
	return nil
}

// meter charges one worker's memory to the budget, and shares its core with other work.
type meter struct {
	budget    Budget
	charged   int
	lastYield time.Time
}

func (m *meter) update(bytes int) error {
	change := bytes - m.charged
	if change == 0 {
		return nil
	}
	m.charged = bytes
	return charge(m.budget, change)
}

// expect charges bytes that are about to be allocated, until the next update.
func (m *meter) expect(bytes int) error { return m.update(m.charged + bytes) }

// yield lets short queries and ingest in every millisecond, where the scheduler alone would take ten.
func (m *meter) yield(block int) {
	if block%8 == 0 && time.Since(m.lastYield) > time.Millisecond {
		runtime.Gosched()
		m.lastYield = time.Now()
	}
}

// growth charges memory as sketches take it. One block or one merge can make them grow by many times the budget,
// since a percentile's buckets span all of its magnitudes.
type growth struct {
	meter     *meter
	uncharged int
	// err is the budget's refusal. The cells are then incomplete, and must not be used.
	err error
}

func (g *growth) allows(bytes int) bool {
	const step = 256 << 10
	if g.uncharged += bytes; g.uncharged >= step && g.err == nil {
		g.err, g.uncharged = g.meter.expect(g.uncharged), 0
	}
	return g.err == nil
}
