// Package scan runs a plan over sources of rows: it filters, groups and aggregates them into a Partial,
// or hands over the rows themselves. Every API and every tier goes through it.
package scan

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/query"
)

// Input is a source that a scan opens when it gets to it.
type Input interface {
	// Open gives the source, and a function that the scan calls when it has finished with it.
	Open() (source column.Source, done func(), err error)
}

// Budget accounts for a query's memory. It is safe for concurrent use.
type Budget interface {
	// Charge adds bytes, or gives them back if negative. After an error they count as added.
	Charge(bytes int) error
}

// Job is what to scan, and with which means.
type Job struct {
	Plan    *query.Plan
	Inputs  []Input
	Workers int
	Budget  Budget
}

// Report says how a scan went.
type Report struct {
	// RowsRead counts the rows of the blocks that could not be skipped.
	RowsRead int64
	// Failed has the error of each input that could not be read, by its index.
	// If there is any, the scan's result holds an unknown share of those inputs, and must not be used.
	Failed map[int]error
}

// sink takes the rows that pass the filter, for one worker.
type sink interface {
	// enter is called before the first block of each source.
	enter(c *cursor)
	// take is called for each block in which some rows pass. They are in ascending order.
	take(c *cursor, rows []uint32) error
	// bytes is the memory that it holds.
	bytes() int
}

// task is one input, whose blocks any number of workers claim in turn.
type task struct {
	index   int
	open    sync.Once
	source  *boundSource
	done    func()
	err     error
	next    atomic.Int64
	workers int // guarded by walker.mu
}

type walker struct {
	Job
	layout *layout
	ctx    context.Context
	stop   context.CancelCauseFunc

	mu      sync.Mutex
	started int
	running []*task
	report  Report
}

// walk feeds the job's rows to the sinks, with one worker for each.
func walk(ctx context.Context, job Job, l *layout, sinks []sink) (Report, error) {
	w := &walker{Job: job, layout: l}
	w.ctx, w.stop = context.WithCancelCause(ctx)
	defer w.stop(nil)
	var workers sync.WaitGroup
	for _, s := range sinks[1:] {
		workers.Go(func() { w.work(s) })
	}
	w.work(sinks[0])
	workers.Wait()
	return w.report, context.Cause(w.ctx)
}

func (w *walker) work(s sink) {
	c := cursors.Get().(*cursor)
	defer func() {
		// A fault in one query must not take ingest down with the process.
		if fault := recover(); fault != nil {
			w.stop(fmt.Errorf("internal error: %v\n%s", fault, debug.Stack()))
			return
		}
		c.reset()
		cursors.Put(c)
	}()
	m := meter{budget: w.Budget, lastYield: time.Now()}
	for t := w.join(); t != nil; t = w.join() {
		w.scanTask(t, c, s, &m)
	}
	c.reset()
	if err := m.update(s.bytes()); err != nil {
		w.stop(err)
	}
}

// join gives the next input that no worker has begun, or else one that still has blocks.
func (w *walker) join() *task {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx.Err() != nil {
		return nil
	}
	if w.started < len(w.Inputs) {
		w.running = append(w.running, &task{index: w.started, workers: 1})
		w.started++
		return w.running[len(w.running)-1]
	}
	var least *task
	for _, t := range w.running {
		if least == nil || t.workers < least.workers {
			least = t
		}
	}
	if least != nil {
		least.workers++
	}
	return least
}

// leave ends a worker's part in a task. No other may join it afterwards.
func (w *walker) leave(t *task, rowsRead int64, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = slices.DeleteFunc(w.running, func(running *task) bool { return running == t })
	w.report.RowsRead += rowsRead
	if over := (overBudget{}); errors.As(err, &over) {
		w.stop(over.error)
	} else if err != nil {
		if w.report.Failed == nil {
			w.report.Failed = map[int]error{}
		}
		w.report.Failed[t.index] = err
	}
	if t.workers--; t.workers == 0 && t.done != nil {
		t.done()
	}
}

func (w *walker) scanTask(t *task, c *cursor, s sink, m *meter) {
	var err error
	c.rowsRead = 0
	defer func() { w.leave(t, c.rowsRead, err) }()
	t.open.Do(func() {
		var source column.Source
		if source, t.done, t.err = w.Inputs[t.index].Open(); t.err == nil {
			t.source, t.err = w.layout.bind(source)
		}
	})
	if err = t.err; t.source == nil {
		return
	}
	c.enter(t.source, m)
	s.enter(c)
	for err == nil && w.ctx.Err() == nil {
		block := int(t.next.Add(1) - 1)
		if block >= len(t.source.blocks) {
			return
		}
		var rows []uint32
		if rows, err = c.selectRows(block); err == nil && len(rows) > 0 {
			if err = s.take(c, rows); err == nil {
				err = m.update(s.bytes() + c.bytes())
			}
		}
		m.yield(block)
	}
}

// overBudget marks the error that ends a whole scan, where others end only an input's.
type overBudget struct{ error }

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
	if err := m.budget.Charge(change); err != nil {
		return overBudget{err}
	}
	return nil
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
