package querytest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/otlp"
)

func TestALaterPageKeepsItsTimeRangeForJoinsToo(t *testing.T) {
	s, root, children := Start(t), Spans(1, 1), Spans(2, 4)
	for _, span := range children.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		span.SetTraceID(FirstSpan(root).TraceID())
		span.SetParentSpanID(FirstSpan(root).SpanID())
	}
	s.Send(root)
	s.Flush()
	s.Send(children)
	const spec = `{"time_range":10,"limit":3,"columns":["n"],"filters":[{"column":"root.n","op":"=","value":1}],"cursor":%q}`
	cursor := ""
	for page, want := range []int{3, 2} {
		request, err := query.ParseRows(fmt.Appendf(nil, spec, cursor), query.Options{Dataset: "shop", Now: s.Now().Add(time.Duration(page) * time.Hour)})
		require.NoError(t, err)
		found, err := s.Node.Rows(t.Context(), request, false)
		require.NoError(t, err)
		require.Len(t, found.Found.Rows, want)
		cursor = found.Found.Next
	}
}

func TestEventsThatAreNoSpansJoinNothing(t *testing.T) {
	s := Start(t)
	logs, records := otlp.NewEvents(otlp.EventDataset{Name: "web"})
	for _, fields := range []map[string]any{
		{"trace.trace_id": "", "name": "a", "duration_ms": 1, "error": true},
		{"trace.trace_id": "", "name": "b", "duration_ms": 1},
		{"trace.trace_id": "ab", "name": "line"},
		{"trace.trace_id": "ab", "name": "root", "trace.span_id": "1", "duration_ms": 1},
	} {
		require.NoError(t, records.AppendEmpty().Attributes().FromRaw(fields))
	}
	s.SendLogs(logs)
	assert.Zero(t, s.Results(`"filters":[{"column":"any.error","op":"exists"}]`)[0]["COUNT"])
	assert.Equal(t, []map[string]any{{"name": "root", "COUNT": 1.0}}, s.Results(`"breakdowns":["name"],"filters":[{"column":"is_root","op":"=","value":true}]`))
	assert.Equal(t, 2.0, s.Results(`"filters":[{"column":"root.name","op":"=","value":"root"}]`)[0]["COUNT"])
}

func TestPatternsThatNoDeadlineCouldEndAreBounded(t *testing.T) {
	s, traces := Start(t), Spans(1, 1)
	FirstSpan(traces).Attributes().PutStr("s", strings.Repeat("ab", 10_000))
	s.Send(traces)
	for pattern, want := range map[string]any{"a": 10_000.0, ".": nil} {
		expression, _ := json.Marshal("REG_COUNT($s, `" + pattern + "`)")
		assert.Equal(t, want, s.Results(`"breakdowns":["x"],"calculated_fields":[{"name":"x","expression":` + string(expression) + `}]`)[0]["x"])
	}
	refused := s.Ask(Totals, AllTime(`"calculations":[{"op":"COUNT","name":"c"}],"formulas":[{"name":"f","expression":"1 + REG_COUNT(STRING($c), \"1\")"}]`))
	assert.Contains(t, refused.Detail, "regular expression")
}

func TestAColumnNamedCountCanBeExplored(t *testing.T) {
	s, traces := Start(t), Spans(1, 1)
	FirstSpan(traces).Attributes().PutStr("COUNT", "seven")
	s.Send(traces)
	for route, fields := range map[string]string{"rows": `"columns":["COUNT"]`, "values": `"column":"COUNT"`} {
		status, reply := s.Do(http.MethodPost, "/1/"+route+"/shop", AllTime(fields))
		assert.Equal(t, http.StatusOK, status, reply)
		assert.Contains(t, reply, "seven")
	}
}
