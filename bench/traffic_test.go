// Package bench measures Spaniel. `make bench` runs it, and docs/performance.md has the figures.
// What is a count, and not a time, is also held by a test at a smaller size.
package bench

import (
	"iter"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/internal/querytest"
	"github.com/spanieldb/spaniel/internal/shop"
)

// fullSegment is about as many spans of the shop as fill a segment, with their events.
const fullSegment = 1_000_000

// traffic gives at least so many of the shop's spans, in requests of about 30 spans for each second that one covers.
func traffic(spans int, stretch time.Duration) iter.Seq[ptrace.Traces] {
	return func(yield func(ptrace.Traces) bool) {
		now := time.Unix(querytest.Epoch, 0)
		for s := shop.New(1, now, now.Add(time.Hour)); spans > 0; {
			now = now.Add(stretch)
			traces, _ := s.Until(now)
			if spans -= traces.SpanCount(); !yield(traces) {
				return
			}
		}
	}
}

// startNode keeps no partial results, so that a query that is repeated does its work each time.
func startNode(t testing.TB, changes ...func(*node.Options)) *querytest.Server {
	return querytest.Start(t, append(changes, func(o *node.Options) { o.Engine.ResultCacheBytes = 0 })...)
}

func load(s *querytest.Server, spans int) {
	for traces := range traffic(spans, time.Minute) {
		s.Send(traces)
	}
}

func oneSegment(o *node.Options) { o.Store.SegmentRows = 2 * fullSegment }
