package events

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/internal/querytest"
)

const (
	traceUUID = "4BF92F35-77b3-4da6-a3ce-929d0e0e4736"
	traceHex  = "4bf92f3577b34da6a3ce929d0e0e4736"
)

// storing gives routes whose pipeline ends in a node.
func storing(t *testing.T) (*server, *querytest.Server) {
	s, node := newServer(t), querytest.Start(t)
	s.next = func(ctx context.Context, logs plog.Logs) error {
		_, err := node.Producer.Logs(ctx, logs)
		return err
	}
	return s, node
}

// span is what a test wants to know of one.
type span struct {
	service, id, parent, kind string
	took                      time.Duration
	attributes                fields
	events, links             []string
}

// fetch gives a trace's spans by name.
func fetch(t *testing.T, node *querytest.Server, id string) map[string]span {
	status, body := node.Do(http.MethodGet, "/api/v3/traces/"+id, "")
	require.Equal(t, http.StatusOK, status, body)
	var reply struct{ Result json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(body), &reply))
	traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(reply.Result)
	require.NoError(t, err)
	spans := map[string]span{}
	for _, resource := range traces.ResourceSpans().All() {
		service, _ := resource.Resource().Attributes().AsRaw()["service.name"].(string)
		for _, s := range resource.ScopeSpans().At(0).Spans().All() {
			got := span{
				service: service, id: s.SpanID().String(), parent: s.ParentSpanID().String(), kind: s.Kind().String(),
				took: time.Duration(s.EndTimestamp() - s.StartTimestamp()), attributes: s.Attributes().AsRaw(),
			}
			for _, e := range s.Events().All() {
				got.events = append(got.events, e.Name())
			}
			for _, link := range s.Links().All() {
				got.links = append(got.links, link.TraceID().String()+"/"+link.SpanID().String())
			}
			spans[s.Name()] = got
		}
	}
	require.Len(t, spans, traces.SpanCount())
	return spans
}

func TestEventsWithTraceFieldsAreATrace(t *testing.T) {
	s, node := storing(t)
	const trace = `"trace.trace_id": "` + traceUUID + `", `
	s.batch(`[
		{"time": 1700000002, "data": {` + trace + `"trace.parent_id": "root", "meta.annotation_type": "span_event", "name": "second"}},
		{"data": {` + trace + `"trace.span_id": "AB", "trace.parent_id": "root", "name": "child", "duration_ms": "1.5", "service_name": "db", "error": true}},
		{"data": {` + trace + `"trace.span_id": 12, "trace.parent_id": "ab", "name": 7, "duration_ms": -1, "span.kind": "odd"}},
		{"data": {` + trace + `"trace.span_id": "13", "name": "no span without a duration"}}]`)
	s.batch(`[
		{"data": {` + trace + `"trace.span_id": "root", "trace.parent_id": "", "name": "GET /", "duration_ms": 20, "service.name": "web", "span.kind": "server", "tags": ["a"]}},
		{"time": 1700000001, "data": {` + trace + `"trace.parent_id": "root", "meta.annotation_type": "span_event", "name": "first", "duration_ms": 0}},
		{"data": {` + trace + `"trace.parent_id": "root", "meta.annotation_type": "link", "trace.link.trace_id": "1", "trace.link.span_id": "2"}}]`)
	const root = "5b61320f84f6a96b"
	require.Equal(t, root, event.IDOf("root", 16), "stored ids must not change")
	for range 2 {
		assert.Equal(t, map[string]span{
			"GET /": {
				"web", root, "", "Server", 20 * time.Millisecond, fields{"tags": `["a"]`, "trace.trace_id": traceUUID, "trace.span_id": "root", "trace.parent_id": ""},
				[]string{"first", "second"}, []string{"00000000000000000000000000000001/0000000000000002"},
			},
			"child": {
				"db", "00000000000000ab", root, "Unspecified", 1500 * time.Microsecond,
				fields{"service_name": "db", "error": true, "trace.trace_id": traceUUID, "trace.parent_id": "root"}, nil, nil,
			},
			"7": {"", "0000000000000012", "00000000000000ab", "Unspecified", 0, fields{"span.kind": "odd", "duration_ms": int64(-1), "trace.trace_id": traceUUID}, nil, nil},
		}, fetch(t, node, traceHex))
		assert.Equal(t, []map[string]any{{"COUNT": 7.0, "trace.trace_id": traceHex, "attribute.trace.trace_id": traceUUID}},
			node.Results(`"breakdowns": ["trace.trace_id", "attribute.trace.trace_id"]`))
		for column, sent := range map[string]string{"trace.trace_id": traceUUID, "trace.span_id": "root"} {
			assert.Positive(t, node.Results(`"filters": [{"column": "` + column + `", "op": "=", "value": "` + sent + `"}]`)[0]["COUNT"], column)
		}
		node.Flush()
	}
}

func TestASpanWithHexIDsKeepsExactlyItsOwnFields(t *testing.T) {
	assert.Equal(t,
		fields{"trace.trace_id": traceHex, "trace.span_id": "00f067aa0ba902b7", "name": "a", "duration_ms": 2, "service_name": "web"},
		newServer(t).one(`{"trace.trace_id": "`+traceHex+`", "trace.span_id": "00f067aa0ba902b7", "name": "a", "duration_ms": 2, "service_name": "web"}`).fields)
}

func TestDefinitionsSayWhichFieldsAreTheTraceFields(t *testing.T) {
	s, node := storing(t)
	s.settings.ExpandJSONDepth = 1
	s.settings.Definitions = map[string]string{
		"trace_id": "ids.trace", "span_id": "id", "parent_id": "parentId", "name": "op", "duration_ms": "took", "service_name": "app",
	}
	row := s.one(`{"ids": {"trace": "f"}, "id": "b", "parentId": "a", "op": "defined", "name": "own", "took": 2, "app": "web"}`)
	assert.Subset(t, row.fields, fields{"service.name": "web", "name": "defined", "attribute.name": "own", "duration_ms": 2})
	s.one(`{"trace.trace_id": "f", "trace.span_id": "a", "name": "usual", "duration_ms": 3}`)
	assert.Equal(t, map[string]span{
		"defined": {
			"web", "000000000000000b", "000000000000000a", "Unspecified", 2 * time.Millisecond,
			fields{"ids.trace": "f", "id": "b", "parentId": "a", "op": "defined", "name": "own", "took": int64(2), "app": "web"}, nil, nil,
		},
		"usual": {"", "000000000000000a", "", "Unspecified", 3 * time.Millisecond, fields{}, nil, nil},
	}, fetch(t, node, "f"))
}

func TestOnlyEventsWithBothIDsAreDuplicates(t *testing.T) {
	s, node := storing(t)
	const batch = `[
		{"time": 5, "data": {"trace.trace_id": "t", "trace.span_id": "s", "duration_ms": 1}},
		{"data": {"trace.trace_id": "t", "trace.parent_id": "s", "meta.annotation_type": "span_event"}},
		{"time": 6, "data": {"trace.trace_id": "t", "trace.span_id": "s", "duration_ms": 1}},
		{"data": {"trace.trace_id": "t", "trace.span_id": "without a time", "duration_ms": -1}},
		{"samplerate": 10, "data": {"trace.span_id": "s"}}]`
	s.batch(batch)
	s.now = s.now.Add(time.Second)
	s.batch(batch)
	assert.Equal(t, 5+2, node.Rows())
	assert.Equal(t, 5.0+2*10, node.Results(`"limit": 1`)[0]["COUNT"])
	s.post(BatchPath+"other", batch)
	assert.Equal(t, 5+2+5, node.Rows())
}

func TestEventsAreSpansToRelationalFields(t *testing.T) {
	s, node := storing(t)
	s.batch(`[
		{"data": {"trace.trace_id": "t", "trace.span_id": "child", "trace.parent_id": "root", "name": "query", "duration_ms": 1}},
		{"data": {"trace.trace_id": "t", "trace.span_id": "root", "trace.parent_id": 0, "name": "GET /", "duration_ms": 2}},
		{"data": {"trace.trace_id": "t", "trace.parent_id": "root", "meta.annotation_type": "span_event", "name": "no span"}}]`)
	for range 2 {
		assert.Equal(t, []map[string]any{{"COUNT": 1.0, "root.name": "GET /", "parent.duration_ms": 2.0}},
			node.Results(`"filters": [{"column": "name", "op": "=", "value": "query"}], "breakdowns": ["root.name", "parent.duration_ms"]`))
		assert.Equal(t, []map[string]any{{"COUNT": 1.0, "name": "GET /"}},
			node.Results(`"filters": [{"column": "is_root", "op": "=", "value": true}], "breakdowns": ["name"]`))
		node.Flush()
	}
}
