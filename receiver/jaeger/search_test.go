package jaeger_test

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/jaegertracing/jaeger-idl/model/v1"
	ui "github.com/jaegertracing/jaeger/model/json"
	translator "github.com/open-telemetry/opentelemetry-collector-contrib/pkg/translator/jaeger"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/internal/fakeaws"
	"github.com/spanieldb/spaniel/internal/querytest"
)

// Datasets would merge the first three of these, and the last two.
var services = []string{"web", "Web", " web", "team/db", "unknown_service:go", "unknown_service:node"}

const worldSeconds = 20

// world is random spans, and what Jaeger's model makes of them.
type world struct {
	*rand.Rand
	spans []*model.Span
}

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

// send adds spans to 40 traces, of which the first gets half. No two start in the same microsecond.
func (w *world) send(s *querytest.Server, count int) {
	all := ptrace.NewTraces()
	for range count {
		n := len(w.spans) + 1
		traces := querytest.Spans(n, 1)
		span, resource := querytest.FirstSpan(traces), traces.ResourceSpans().At(0).Resource().Attributes()
		resource.PutStr("service.name", pick(w, services...))
		resource.PutStr("zone", pick(w, "a", "b"))
		traces.ResourceSpans().At(0).ScopeSpans().At(0).Scope().SetName(pick(w, "http", "sql"))
		span.SetTraceID(pcommon.TraceID{15: byte(1 + w.IntN(2)*w.IntN(40))})
		if n > 1 && w.IntN(3) > 0 {
			if parent := pick(w, w.spans...); parent.TraceID.Low > 1 || w.IntN(2) == 0 {
				span.SetTraceID(pcommon.TraceID{15: byte(parent.TraceID.Low)})
				span.SetParentSpanID(pcommon.SpanID(binary.BigEndian.AppendUint64(nil, uint64(parent.SpanID))))
			}
		}
		span.SetName(pick(w, "GET /", "get /", "200"))
		span.SetKind(pick(w, ptrace.SpanKindUnspecified, ptrace.SpanKindServer, ptrace.SpanKindClient))
		span.SetStartTimestamp(span.StartTimestamp() + pcommon.Timestamp(w.IntN(worldSeconds*1000)*1e6+n*1000))
		span.SetEndTimestamp(span.StartTimestamp() + pcommon.Timestamp(w.IntN(4)*100_000))
		span.Status().SetCode(ptrace.StatusCode(w.IntN(3)))
		_ = span.Attributes().PutEmpty(pick(w, "zone", "code", "parent.code", "service.name")).FromRaw(pick[any](w, "a", 500, "500", true, 1.5))
		e := span.Events().AppendEmpty()
		e.SetName("only an event")
		e.SetTimestamp(span.StartTimestamp())
		_ = e.Attributes().FromRaw(map[string]any{"duration_ms": 0.2, "span.kind": "server"})
		batch := translator.ProtoFromTraces(traces)[0]
		batch.Spans[0].Process, w.spans = batch.Process, append(w.spans, batch.Spans[0])
		traces.ResourceSpans().MoveAndAppendTo(all.ResourceSpans())
	}
	s.Send(all)
	logs := plog.NewLogs()
	resource := logs.ResourceLogs().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "only logs")
	record := resource.ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
	record.SetTraceID(pcommon.TraceID{15: 99})
	record.SetTimestamp(querytest.Epoch * 1e9)
	s.SendLogs(logs)
}

func (w *world) checkSearch(t *testing.T, s *querytest.Server) {
	times := []time.Time{pick(w, w.spans...).StartTime, pick(w, w.spans...).StartTime}
	slices.SortFunc(times, time.Time.Compare)
	service, operation, limit := pick(w, services...), pick(w, "", "", "GET /", "200"), pick(w, 1, 2, 5, 20, 100)
	least, most := pick(w, 0, 0, 100*time.Microsecond), pick(w, 0, 0, 200*time.Microsecond)
	tags := pick(w, nil, nil, nil, map[string]string{"zone": "a"}, map[string]string{"code": "500"}, map[string]string{"parent.code": "true"},
		map[string]string{"error": "true", "span.kind": "server"}, map[string]string{"otel.status_code": "OK", "otel.scope.name": "sql"}, map[string]string{"code": "1.5"})
	var want []string
	for _, span := range slices.SortedFunc(slices.Values(w.spans), func(a, b *model.Span) int { return b.StartTime.Compare(a.StartTime) }) {
		matches := span.Process.ServiceName == service && cmp.Or(operation, span.OperationName) == span.OperationName &&
			!span.StartTime.Before(times[0]) && !span.StartTime.After(times[1]) && span.Duration >= least && span.Duration <= cmp.Or(most, time.Hour)
		for key, value := range tags {
			matches = matches && slices.ContainsFunc(slices.Concat(span.Tags, span.Process.Tags), func(tag model.KeyValue) bool { return tag.Key == key && tag.AsString() == value })
		}
		if id := fmt.Sprintf("%032x", span.TraceID.Low); matches && len(want) < limit && !slices.Contains(want, id) {
			want = append(want, id)
		}
	}

	v1 := url.Values{
		"service": {service}, "operation": {operation}, "limit": {fmt.Sprint(limit)}, "tags": {string(must(json.Marshal(tags)))},
		"start": {fmt.Sprint(times[0].UnixMicro())}, "end": {fmt.Sprint(times[1].UnixMicro())}, "minDuration": {least.String()}, "maxDuration": {most.String()},
	}
	var got []string
	for _, trace := range getV1[ui.Trace](t, s, "/api/traces?"+v1.Encode()) {
		got = append(got, string(trace.TraceID))
		require.Len(t, trace.Spans, len(w.trace(string(trace.TraceID))))
	}
	require.Equal(t, want, got, v1)

	v3 := url.Values{
		"query.serviceName": v1["service"], "query.operationName": v1["operation"], "query.searchDepth": v1["limit"], "query.attributes": v1["tags"],
		"query.startTimeMin": {times[0].Format(time.RFC3339Nano)}, "query.startTimeMax": {times[1].Format(time.RFC3339Nano)},
		"query.durationMin": v1["minDuration"], "query.durationMax": v1["maxDuration"],
	}
	var reply struct {
		Summaries []struct {
			TraceID   string
			SpanCount int
		}
	}
	require.NoError(t, json.Unmarshal([]byte(get(t, s, "/api/v3/trace-summaries?"+v3.Encode())), &reply))
	require.Len(t, reply.Summaries, len(want))
	for i, summary := range reply.Summaries {
		require.Equal(t, want[i], summary.TraceID)
		require.Len(t, w.trace(want[i]), summary.SpanCount)
	}
}

func (w *world) trace(id string) []*model.Span {
	sought := must(model.TraceIDFromString(id))
	return slices.DeleteFunc(slices.Clone(w.spans), func(span *model.Span) bool { return span.TraceID != sought })
}

func (w *world) checkLists(t *testing.T, s *querytest.Server) {
	service, since := pick(w, services...), int64(querytest.Epoch+w.IntN(worldSeconds))
	operations, calls := map[ui.Operation]bool{}, map[ui.DependencyLink]uint64{}
	for _, span := range w.spans {
		if kind, _ := span.GetSpanKind(); span.Process.ServiceName == service {
			operations[ui.Operation{Name: span.OperationName, SpanKind: string(kind)}] = true
		}
		if parent := span.ParentSpanID(); parent != 0 && span.StartTime.Unix() >= since {
			calls[ui.DependencyLink{Parent: w.spans[parent-1].Process.ServiceName, Child: span.Process.ServiceName}]++
		}
	}
	var links []ui.DependencyLink
	for link, count := range calls {
		if link.CallCount = count; link.Parent != link.Child {
			links = append(links, link)
		}
	}
	const end = querytest.Epoch + 2*worldSeconds
	assert.Equal(t, slices.Sorted(slices.Values(services)), getV1[string](t, s, "/api/services"))
	assert.ElementsMatch(t, slices.Collect(maps.Keys(operations)), getV1[ui.Operation](t, s, "/api/operations?service="+url.QueryEscape(service)))
	assert.ElementsMatch(t, links, getV1[ui.DependencyLink](t, s, fmt.Sprintf("/api/dependencies?endTs=%d&lookback=%d", end*1000, (end-since)*1000)))
}

func TestSearchAndListsAgreeWithJaegersModelInEveryTier(t *testing.T) {
	bucket := fakeaws.StartS3(t)
	for i, tier := range [][]func(*node.Options){
		{},
		{querytest.WithBucket(fakeaws.StartS3(t), 0)},
		{querytest.WithBucket(bucket, 0), querytest.WithLambda(fakeaws.StartLambda(t, bucket.Runner()), 4)},
	} {
		w := &world{Rand: rand.New(rand.NewPCG(uint64(i), 0))}
		s := querytest.Start(t, append(tier, func(o *node.Options) { o.Partitions, o.Store.SegmentRows, o.Store.BlockRows = 2, 400, 64 })...)
		for range 2 {
			s.Flush()
			w.send(s, 400)
			w.checkLists(t, s)
			for range 8 {
				w.checkSearch(t, s)
			}
		}
	}
}

func TestASearchGetsPastATraceWhoseSpansFillManyRounds(t *testing.T) {
	s := querytest.Start(t)
	large, _ := ofTraceOne(1000, 1000)
	older := querytest.Spans(2, 30)
	eachSpan(older, func(_ ptrace.ResourceSpans, _ ptrace.ScopeSpans, span ptrace.Span) {
		span.SetStartTimestamp(span.StartTimestamp() - pcommon.Timestamp(span.SpanID()[7]/10)) // ten start at once
	})
	s.Send(large)
	s.Send(older)
	var last []byte
	for _, trace := range getV1[ui.Trace](t, s, "/api/traces?service=shop&start=1&limit=19") {
		last = append(last, byte(must(model.TraceIDFromString(string(trace.TraceID))).Low))
	}
	slices.Sort(last)
	assert.Equal(t, []byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19}, last)
}
