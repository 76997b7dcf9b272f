package jaeger_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	ui "github.com/jaegertracing/jaeger/model/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/internal/fakeaws"
	"github.com/spanieldb/spaniel/internal/querytest"
	"github.com/spanieldb/spaniel/otlp"
	"github.com/spanieldb/spaniel/receiver/api"
	"github.com/spanieldb/spaniel/receiver/jaeger"
)

func routesOf(s *querytest.Server) http.Handler {
	router := api.NewRouter(zap.NewNop(), time.Minute)
	jaeger.Register(router, s.Node.Engine)
	return router
}

// tree is part of a binary tree in the trace 1. Every third span has an event, and every seventh a link.
func tree(first, count int) ptrace.Traces {
	traces, _ := ofTraceOne(first, count)
	eachSpan(traces, func(_ ptrace.ResourceSpans, _ ptrace.ScopeSpans, span ptrace.Span) {
		id := span.SpanID()
		n := binary.BigEndian.Uint64(id[:])
		span.SetParentSpanID(pcommon.SpanID(binary.BigEndian.AppendUint64(nil, n/2)))
		span.SetName(fmt.Sprint("step ", n%5))
		span.Attributes().PutStr("url.full", fmt.Sprint("https://example.com/items/", n))
		if n%3 == 0 {
			span.Events().AppendEmpty().Attributes().PutInt("of", int64(n))
		}
		if n%7 == 0 {
			span.Links().AppendEmpty().SetSpanID(id)
		}
	})
	return traces
}

// watcher is a client that keeps nothing of a reply, and looks at the live heap as it arrives.
type watcher struct {
	*httptest.ResponseRecorder
	sought        string
	tail          string
	found         int
	bytes, looked int
	before, peak  uint64
}

func watch(s *querytest.Server, target, sought string) *watcher {
	w := &watcher{ResponseRecorder: httptest.NewRecorder(), sought: sought, before: liveHeap()}
	routesOf(s).ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
	return w
}

func (w *watcher) grownMiB() float64 { return (float64(w.peak) - float64(w.before)) / (1 << 20) }

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func (w *watcher) Write(b []byte) (int, error) {
	if w.bytes += len(b); w.bytes >= w.looked {
		w.peak, w.looked = max(w.peak, liveHeap()), w.looked+4<<20
	}
	text := w.tail + string(b)
	w.found += strings.Count(text, w.sought)
	w.tail = strings.Clone(text[max(len(text)-len(w.sought)+1, 0):])
	return len(b), nil
}

func TestAHundredThousandSpansStreamWithinASmallBudget(t *testing.T) {
	const spans, batch, budget = 100_000, 10_000, 32
	s := querytest.Start(t, withBudget(budget), func(o *node.Options) { o.Store.SegmentRows = 100_000 })
	for first := 1; first <= spans; first += batch {
		s.Send(tree(first, batch))
		if first == 1+8*batch {
			s.Flush()
		}
	}
	for _, c := range []struct {
		target, sought string
		count          int
	}{
		{"/api/v3/traces/1", `"startTimeUnixNano"`, spans},
		{"/api/traces/1", `"key":"of"`, spans / 3},
		{"/api/v3/trace-summaries?" + allTime, `"spanCount":100000,"errorSpanCount":0,"orphanSpanCount":0`, 1},
	} {
		w := watch(s, c.target, c.sought)
		require.Equal(t, http.StatusOK, w.Code)
		assert.Equal(t, c.count, w.found, c.target)
		t.Logf("%s: %d MiB of JSON, and %.1f MiB more heap", c.target, w.bytes>>20, w.grownMiB())
		assert.Less(t, w.grownMiB(), budget/2.0, c.target)
	}
}

func TestATraceOfManyPagesComesBackAsSentFromEveryTier(t *testing.T) {
	bucket, sent := fakeaws.StartS3(t), ptrace.NewTraces()
	s := querytest.Start(t, withBudget(6), querytest.WithBucket(bucket, 0), func(o *node.Options) { o.Store.SegmentRows, o.Store.BlockRows = 1500, 100 })
	for round := range 3 {
		s.Flush()
		for twin := range 2 { // the same ids with other content
			traces := tree(1+round*300, 500)
			eachSpan(traces, func(_ ptrace.ResourceSpans, _ ptrace.ScopeSpans, span ptrace.Span) {
				span.Attributes().PutInt("copy", int64(2*round+twin))
				span.Events().AppendEmpty().SetName(fmt.Sprint("of copy ", 2*round+twin))
			})
			s.Send(traces)
			traces.ResourceSpans().MoveAndAppendTo(sent.ResourceSpans())
		}
	}
	require.Equal(t, querytest.Canonical(t, sent), querytest.Canonical(t, s.Trace("1")))
	require.Equal(t, spellTranslated(sent), spellV1(getV1[ui.Trace](t, s, "/api/traces/1")))
}

func TestSpansAndEventsThatWereSentApartAreJoined(t *testing.T) {
	for _, spans := range []int{2, 1500} { // on one page, and on many
		s := querytest.Start(t, withBudget(6), func(o *node.Options) { o.Store.SegmentRows = 2000 })
		for _, fields := range []map[string]any{{"meta.annotation_type": "span_event"}, {"duration_ms": 1.5}, {"meta.annotation_type": "link"}} {
			s.Flush()
			logs, records := otlp.NewEvents(otlp.EventDataset{Name: "classic"})
			for n := 1; n <= spans; n++ {
				record, key := records.AppendEmpty(), "trace.parent_id"
				if fields["duration_ms"] != nil {
					key = "trace.span_id"
				}
				fields[key], fields["trace.trace_id"], fields["service_name"], fields["name"] = fmt.Sprint(n), "1", "beeline", "work"
				record.SetTimestamp(querytest.Epoch * 1e9)
				require.NoError(t, record.Attributes().FromRaw(fields))
			}
			s.SendLogs(logs)
		}
		assert.Equal(t, []string{"beeline"}, getV1[string](t, s, "/api/services"))
		traces := getV1[ui.Trace](t, s, "/api/traces?service=beeline&operation=work&start=1")
		require.Len(t, traces, 1)
		require.Len(t, traces[0].Spans, spans)
		for _, span := range traces[0].Spans {
			require.Equal(t, "beeline", traces[0].Processes[span.ProcessID].ServiceName)
			require.Len(t, span.Logs, 1)
			require.Len(t, span.References, 1)
		}
	}
}

// saboteur does harm once a reply has begun.
type saboteur struct {
	http.ResponseWriter
	harm func()
}

func (w saboteur) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w saboteur) WriteHeader(status int) {
	w.harm()
	w.ResponseWriter.WriteHeader(status)
}

func TestAFailureAfterTheFirstByteIsNotOverlooked(t *testing.T) {
	for _, target := range []string{"/api/traces/1", "/api/v3/traces/1", "/api/v3/traces/1?allow_partial=true"} {
		s := querytest.Start(t, withBudget(8), func(o *node.Options) { o.Store.SegmentRows = 4000 })
		for round := range 2 {
			s.Send(tree(1+3000*round, 3000))
			s.Flush()
		}
		paths := s.Files("*.segment")
		require.Len(t, paths, 2)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			routesOf(s).ServeHTTP(saboteur{w, func() {
				for _, path := range paths {
					assert.NoError(t, os.Truncate(path, 0))
				}
			}}, r)
		}))
		response, err := server.Client().Get(server.URL + target)
		require.NoError(t, err)
		reply, err := io.ReadAll(response.Body)
		require.NoError(t, response.Body.Close())
		server.Close()
		assert.Equal(t, http.StatusOK, response.StatusCode)
		assert.Contains(t, string(reply[len(reply)-1000:]), ".segment", target)
		if strings.Contains(target, "allow_partial") {
			require.NoError(t, err)
			assert.Positive(t, decodeOTLP(t, string(reply)).SpanCount())
			assert.Contains(t, string(reply[len(reply)-1000:]), `"partial":true`)
		} else {
			assert.ErrorIs(t, err, io.ErrUnexpectedEOF, target)
		}
	}
}
