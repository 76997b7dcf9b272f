package ingest_test

import (
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/backend/ingest"
	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/internal/querytest"
)

func withWindow(spans int, age time.Duration) func(*node.Options) {
	return func(o *node.Options) { o.Ingest.Window = ingest.WindowOptions{Spans: spans, Age: age} }
}

func TestTheWindowsBoundsDoNotMoveWithSealsOrRestarts(t *testing.T) {
	type step struct {
		after  time.Duration
		span   int
		stored bool
	}
	bounds := map[string][]step{
		"by count": {{0, 1, true}, {0, 2, true}, {time.Second, 3, true}, {0, 1, false}, {0, 4, true}, {0, 2, false}, {0, 1, true}, {0, 3, false}, {0, 2, true}},
		// A duplicate does not renew its span's place.
		"by age":                {{0, 1, true}, {time.Second, 2, true}, {59 * time.Second, 1, false}, {time.Second, 2, false}, {0, 1, true}, {time.Second, 2, true}},
		"with a clock set back": {{0, 1, true}, {-time.Hour, 2, true}, {0, 1, false}, {time.Hour + time.Minute, 2, false}, {time.Second, 2, true}},
	}
	between := map[string]func(*querytest.Server){
		"undisturbed":          func(*querytest.Server) {},
		"sealed":               (*querytest.Server).Flush,
		"replayed":             func(s *querytest.Server) { s.Restart() },
		"sealed and restarted": func(s *querytest.Server) { s.Flush(); s.Restart() },
	}
	for bound, steps := range bounds {
		for way, disturb := range between {
			t.Run(bound+", "+way, func(t *testing.T) {
				s, want := querytest.Start(t, withWindow(3, time.Minute)), 0
				for i, step := range steps {
					s.Advance(step.after)
					s.Send(querytest.Spans(step.span, 1))
					if disturb(s); step.stored {
						want++
					}
					require.Equal(t, want, s.Rows(), "after step %d", i)
				}
			})
		}
	}
}

func TestALateReplayDropsWhatTheFirstPassDropped(t *testing.T) {
	s := querytest.Start(t, withWindow(100, time.Minute))
	s.Send(querytest.Spans(1, 5))
	s.Flush()
	s.Send(querytest.Spans(1, 8))
	s.Advance(time.Hour)
	s.Restart()
	assert.Equal(t, 8, s.Rows())
}

// family makes a span with an event and a link: three rows.
func family() ptrace.Traces {
	traces := querytest.Spans(1, 1)
	span := querytest.FirstSpan(traces)
	span.Attributes().PutStr("a", "b")
	span.Events().AppendEmpty().SetName("retry")
	span.Links().AppendEmpty().SetSpanID(pcommon.SpanID{1})
	return traces
}

func TestOnlyTheSameIDsAndContentMakeADuplicate(t *testing.T) {
	var dropped atomic.Int64
	s := querytest.Start(t, func(o *node.Options) { o.Ingest.OnDuplicates = func(spans int) { dropped.Add(int64(spans)) } })
	s.Send(family())

	reordered := family()
	attributes := querytest.FirstSpan(reordered).Attributes()
	attributes.Remove("n")
	attributes.PutInt("n", 1)
	s.Send(reordered)
	require.Equal(t, 3, s.Rows(), "the order of attributes is not content")
	require.EqualValues(t, 1, dropped.Load())

	for name, change := range map[string]func(ptrace.ResourceSpans, ptrace.Span){
		"trace id":       func(_ ptrace.ResourceSpans, s ptrace.Span) { s.SetTraceID(pcommon.TraceID{9}) },
		"span id":        func(_ ptrace.ResourceSpans, s ptrace.Span) { s.SetSpanID(pcommon.SpanID{9}) },
		"value":          func(_ ptrace.ResourceSpans, s ptrace.Span) { s.Attributes().PutInt("n", 2) },
		"type":           func(_ ptrace.ResourceSpans, s ptrace.Span) { s.Attributes().PutBool("n", true) },
		"end":            func(_ ptrace.ResourceSpans, s ptrace.Span) { s.SetEndTimestamp(s.EndTimestamp() + 1) },
		"flags":          func(_ ptrace.ResourceSpans, s ptrace.Span) { s.SetFlags(1) },
		"event's time":   func(_ ptrace.ResourceSpans, s ptrace.Span) { s.Events().At(0).SetTimestamp(1) },
		"link's state":   func(_ ptrace.ResourceSpans, s ptrace.Span) { s.Links().At(0).TraceState().FromRaw("a=b") },
		"resource":       func(r ptrace.ResourceSpans, _ ptrace.Span) { r.Resource().Attributes().PutStr("host", "b") },
		"scope":          func(r ptrace.ResourceSpans, _ ptrace.Span) { r.ScopeSpans().At(0).Scope().SetVersion("2") },
		"empty value":    func(_ ptrace.ResourceSpans, s ptrace.Span) { s.Attributes().PutEmpty("e") },
		"bytes for text": func(_ ptrace.ResourceSpans, s ptrace.Span) { s.Attributes().PutEmptyBytes("a").Append('b') },
	} {
		before, traces := s.Rows(), family()
		change(traces.ResourceSpans().At(0), querytest.FirstSpan(traces))
		s.Send(traces)
		s.Send(traces)
		assert.Equal(t, before+3, s.Rows(), "another %s", name)
	}
}

func TestRowsWithoutBothIDsAreNeverDropped(t *testing.T) {
	s, noSpanID, noTraceID, logs := querytest.Start(t), family(), family(), plog.NewLogs()
	querytest.FirstSpan(noSpanID).SetSpanID(pcommon.SpanID{})
	querytest.FirstSpan(noTraceID).SetTraceID(pcommon.TraceID{})
	record := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
	record.SetTraceID(pcommon.TraceID{1})
	record.SetSpanID(pcommon.SpanID{1})
	for range 2 {
		s.Send(noSpanID)
		s.Send(noTraceID)
		s.SendLogs(logs)
	}
	assert.Equal(t, 2*(3+3+1), s.Rows())
}

func TestADamagedWindowStopsTheStartUntilItIsRemoved(t *testing.T) {
	s := querytest.Start(t)
	s.Send(querytest.Spans(1, 5))
	s.Flush()
	s.Close()
	path := s.Files("*.window")[0]
	querytest.Rewrite(t, path, func(stored []byte) []byte { return querytest.Flipped(stored, len(stored)/2) })
	require.ErrorContains(t, s.Open(), path)

	require.NoError(t, os.Remove(path))
	require.NoError(t, s.Open())
	s.Send(querytest.Spans(6, 1))
	s.Flush()
	assert.Equal(t, 6, s.Rows())
}
