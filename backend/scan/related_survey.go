package scan

import (
	"context"
	"encoding/binary"
	"sync/atomic"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// joining is the work on relations within one source. It is the Budget of that work, and the Input of its scans.
type joining struct {
	*relating
	ctx    context.Context
	source column.Source // as it is stored
	traces *ids
	budget Budget
	held   atomic.Int64
}

func (j *joining) Charge(bytes int) error {
	j.held.Add(int64(bytes))
	return j.budget.Charge(bytes)
}

func (j *joining) hold(bytes int) error { return charge(j, bytes) }

// release gives back all that has been charged.
func (j *joining) release() { _ = j.budget.Charge(-int(j.held.Swap(0))) }

func (j *joining) Open(context.Context, func(int) error) (column.Source, func(), error) {
	return j.source, nil, nil
}

func (j *joining) scan(l *layout, s sink) error {
	report, err := walk(j.ctx, Job{Plan: l.plan, Inputs: []Input{j}, Budget: j}, l, []sink{s})
	if err != nil {
		return overBudget{err}
	}
	return report.Failed[j]
}

// openTraces sets traces, unless the source has none. It gives those that are in a set, or nil if there is no set.
func (j *joining) openTraces(set *traceSet) (in *codeSet, err error) {
	if j.traces, err = j.openIDs(event.TraceID); j.traces == nil || err != nil || set == nil {
		return nil, err
	} else if len(j.findings) == 0 && j.step == answer {
		return &codeSet{}, nil
	}
	entries, err := j.traces.entries()
	if err != nil {
		return nil, err
	}
	return set.among(entries), j.hold(entries.Len())
}

// survey gives what the source has to report, which may be nothing.
func (j *joining) survey() (report []byte, err error) {
	if may, err := j.relating.traces.mayBeIn(j.source); !may {
		return nil, err
	}
	in, err := j.openTraces(j.relating.traces)
	if err != nil || j.traces == nil || in != nil && in.passes == nil {
		return nil, err
	}
	switch j.step {
	case listTraces:
		return j.list(in)
	case listWanted:
		w := &wanting{traces: j.traces, wanted: codeSet{passes: make([]uint8, j.traces.dictionary.Len()+1)}}
		if err := j.scan(newLayout(j.plan.Unrelated()), w); err != nil {
			return nil, err
		}
		return j.list(&w.wanted)
	}
	for i := range j.plan.Relations {
		r := &j.plan.Relations[i]
		n, err := j.join(r, in, r.SpanID)
		if n != nil && err == nil {
			report, err = j.appendFindings(report, i, n)
		}
		if err != nil {
			return nil, err
		}
	}
	return report, nil
}

// list makes a traceList of some traces, or of all if that is nil.
func (j *joining) list(some *codeSet) ([]byte, error) {
	entries, err := j.traces.entries()
	if err == nil {
		err = j.hold(8 * entries.Len())
	}
	if err != nil {
		return nil, err
	}
	report, ids := make([]byte, 8, 8*entries.Len()+16), []string(nil)
	for i, hash := range entries.Hashes()[1:] {
		if some == nil || some.passes[i+1] != 0 {
			if report = binary.LittleEndian.AppendUint64(report, hash); len(ids) <= maxListedIDs {
				ids = append(ids, entries.Text(uint32(i+1)))
			}
		}
	}
	if len(ids) == 0 {
		return nil, nil
	} else if len(ids) > maxListedIDs || j.step != listWanted {
		ids = nil
	}
	binary.LittleEndian.PutUint64(report, uint64(len(report)-8))
	return appendTexts(report, ids), nil
}

// wanting is the sink that marks the traces of its rows.
type wanting struct {
	traces *ids
	wanted codeSet
	vector column.Vector
}

func (w *wanting) enter(*cursor) {}

func (w *wanting) bytes() int { return len(w.wanted.passes) }

func (w *wanting) take(c *cursor, rows []uint32) error {
	traces, err := w.traces.read(event.TraceID, c.block, c.blocks[c.block].Rows, &w.vector)
	if err != nil {
		return err
	}
	for _, row := range rows {
		w.wanted.passes[traces[row]] = 1
	}
	return nil
}

// reportSource is one row at the second 0, which has a report in every column. With no report there is no row.
type reportSource []byte

func (s reportSource) Blocks() []column.Block { return []column.Block{{Rows: 1}}[:min(len(s), 1)] }

func (reportSource) Catalog() []column.Dataset { return nil }

func (reportSource) MayHave(string, string) (bool, error) { return true, nil }

func (reportSource) Prefetch([]string) error { return nil }

func (s reportSource) Column(string) (*column.Column, error) {
	texts := column.Texts{Tags: []event.Tag{0, event.Tag(event.String)}, Ends: []uint32{0, uint32(len(s))}, Data: s}
	return &column.Column{Parts: []column.Part{constantPart(0, 1)}, Dictionary: &column.Entries{Texts: texts}}, nil
}

func (reportSource) Runs(int, column.Grid, *column.RunScratch) ([]column.Run, error) {
	return []column.Run{{To: 1}}, nil
}

func constantPart(block int, code uint64) column.Part {
	return column.Part{Block: block, Summary: column.Summary{Form: column.Constant, Min: code, Max: code}}
}
