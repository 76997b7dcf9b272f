package ingest

import (
	"encoding/binary"
	"time"

	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

var windowFormat = encoding.Format{Magic: "SPDW", Version: 1}

// WindowOptions bounds the stretch of a partition's log within which a span that is sent again is dropped.
type WindowOptions struct {
	Spans int
	Age   time.Duration
}

// window remembers the spans that were stored last. What it holds depends only on the records
// that came before, never on the wall clock, so a replay drops exactly what the first pass did.
type window struct {
	WindowOptions
	known map[event.Fingerprint]struct{}
	// generations is oldest first. The last one's second is the latest arrival so far.
	generations []generation
}

// generation is the spans that were stored within one second, oldest first.
type generation struct {
	second int64
	spans  []event.Fingerprint
}

func newWindow(options WindowOptions) *window {
	return &window{WindowOptions: options, known: map[event.Fingerprint]struct{}{}}
}

// advance moves the window to a record's arrival. It never moves back.
func (w *window) advance(second int64) {
	if n := len(w.generations); n > 0 && second <= w.generations[n-1].second {
		return
	}
	w.generations = append(w.generations, generation{second: second})
	for second-w.generations[0].second > int64(w.Age/time.Second) {
		for _, span := range w.generations[0].spans {
			delete(w.known, span)
		}
		w.dropGeneration()
	}
}

func (w *window) dropGeneration() {
	w.generations[0].spans, w.generations = nil, w.generations[1:]
}

// admit reports whether a span is new, and if so remembers it.
func (w *window) admit(span event.Fingerprint) bool {
	before := len(w.known)
	if w.known[span] = struct{}{}; len(w.known) == before {
		return false
	}
	newest := &w.generations[len(w.generations)-1]
	newest.spans = append(newest.spans, span)
	if len(w.known) > w.Spans {
		for len(w.generations[0].spans) == 0 {
			w.dropGeneration()
		}
		oldest := &w.generations[0]
		delete(w.known, oldest.spans[0])
		oldest.spans = oldest.spans[1:]
	}
	return true
}

// filter takes the spans that it knows out of a batch, with their events and links, and counts them.
func (w *window) filter(batch *event.Batch, arrival int64) (dropped int) {
	w.advance(arrival)
	kept, keep := batch.Rows[:0], true
	for i := range batch.Rows {
		row := &batch.Rows[i]
		if row.Class != event.Annotation {
			if keep = row.Fingerprint == (event.Fingerprint{}) || w.admit(row.Fingerprint); !keep {
				dropped++
			}
		}
		if keep {
			kept = append(kept, *row)
		}
	}
	batch.Rows = kept
	return dropped
}

func (w *window) checkpoint() []byte {
	b := make([]byte, 0, len(event.Fingerprint{})*len(w.known)+16*len(w.generations)+32)
	b = encoding.AppendCount(windowFormat.Append(b), len(w.generations))
	for _, g := range w.generations {
		b = encoding.AppendCount(binary.AppendVarint(b, g.second), len(g.spans))
		for i := range g.spans {
			b = append(b, g.spans[i][:]...)
		}
	}
	return encoding.AppendChecksum(b, 0)
}

func (w *window) restore(checkpoint []byte) error {
	r, err := windowFormat.Open(checkpoint)
	if err != nil {
		return err
	}
	w.known = make(map[event.Fingerprint]struct{}, min(w.Spans, r.Len()/len(event.Fingerprint{})))
	for range r.Count() {
		w.advance(r.Varint())
		for range r.Count() {
			var span event.Fingerprint
			copy(span[:], r.Bytes(len(span)))
			w.admit(span)
		}
	}
	return r.Err()
}
