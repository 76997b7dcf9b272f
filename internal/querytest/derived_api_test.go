package querytest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// sendFamily sends a root span and its child, at the epoch.
func sendFamily(s *Server, trace byte, rootName string) {
	traces := ptrace.NewTraces()
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for i, name := range []string{rootName, "child"} {
		span := spans.AppendEmpty()
		span.SetName(name)
		span.SetTraceID(pcommon.TraceID{trace})
		span.SetSpanID(pcommon.SpanID{byte(i + 1)})
		span.SetParentSpanID(pcommon.SpanID{byte(i)})
		span.SetStartTimestamp(Epoch * 1e9)
	}
	s.Send(traces)
}

// countBy gives the number of rows for each value of a breakdown, in a query that has the field x.
func countBy(t *testing.T, s *Server, breakdown, expression string) map[any]any {
	status, body := s.Do(http.MethodPost, "/1/query/__all__?series=false", fmt.Sprintf(
		`{"start_time":%d,"time_range":1,"breakdowns":[%q],"calculated_fields":[{"name":"x","expression":%q}]}`, Epoch, breakdown, expression))
	require.Equal(t, http.StatusOK, status, body)
	var got reply
	require.NoError(t, json.Unmarshal([]byte(body), &got))
	require.Empty(t, got.Warnings)
	counts := map[any]any{}
	for _, result := range got.Data.Results {
		counts[result.Data[breakdown]] = result.Data["COUNT"]
	}
	return counts
}

func TestArrivalsSurviveSealingAndMerging(t *testing.T) {
	s, want := Start(t), map[any]any{}
	for i := range 4 {
		sendFamily(s, byte(1+i), "root")
		want[float64(7*i)] = 2.0
		require.Equal(t, want, countBy(t, s, "x", "INGEST_TIMESTAMP() - EVENT_TIMESTAMP()"))
		s.Advance(7 * time.Second)
		if i%2 == 1 {
			s.Flush()
		}
	}
	s.Restart()
	segments, err := filepath.Glob(filepath.Join(s.Options.Folder, "*", "*.segment"))
	require.NoError(t, err)
	require.Len(t, segments, 1)
	require.Equal(t, want, countBy(t, s, "x", "INGEST_TIMESTAMP() - EVENT_TIMESTAMP()"))
}

func TestDerivedColumnsOfRelatedSpans(t *testing.T) {
	s := Start(t)
	sendFamily(s, 1, "GET")
	s.Flush()
	sendFamily(s, 2, "POST")
	require.Equal(t, map[any]any{"get": 2.0, "post": 2.0}, countBy(t, s, "root.x", "TO_LOWER($name)"))
	require.Equal(t, map[any]any{"GET": 1.0, "POST": 1.0, "below": 2.0}, countBy(t, s, "x", `IF($is_root, $name, "below")`))
}
