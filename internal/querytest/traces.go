package querytest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Trace fetches a trace. It has no spans if it was not found.
func (s *Server) Trace(id string) ptrace.Traces {
	s.t.Helper()
	status, reply := s.Do(http.MethodGet, "/api/v3/traces/"+id, "")
	if status == http.StatusNotFound {
		return ptrace.NewTraces()
	}
	require.Equal(s.t, http.StatusOK, status, reply)
	var envelope struct{ Result json.RawMessage }
	require.NoError(s.t, json.Unmarshal([]byte(reply), &envelope))
	traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(envelope.Result)
	require.NoError(s.t, err)
	return traces
}

// Canonical spells each span with its resource and scope, so that traces are equal
// however their spans are grouped, and in whatever order spans and attributes are.
func Canonical(t testing.TB, traces ptrace.Traces) (spans []string) {
	t.Helper()
	text, err := new(ptrace.JSONMarshaler).MarshalTraces(traces)
	require.NoError(t, err)
	var request map[string]any
	require.NoError(t, json.Unmarshal(text, &request))
	sortAttributes(request)
	for _, resource := range takeList(request, "resourceSpans") {
		for _, scope := range takeList(resource, "scopeSpans") {
			for _, span := range takeList(scope, "spans") {
				text, err := json.Marshal([]any{resource, scope, span})
				require.NoError(t, err)
				spans = append(spans, string(text))
			}
		}
	}
	slices.Sort(spans)
	return spans
}

// takeList removes a list from an object.
func takeList(object any, key string) []any {
	fields := object.(map[string]any)
	list, _ := fields[key].([]any)
	delete(fields, key)
	return list
}

func sortAttributes(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			sortAttributes(item)
		}
	case map[string]any:
		keyOf := func(attribute any) string {
			key, _ := attribute.(map[string]any)["key"].(string)
			return key
		}
		attributes, _ := value["attributes"].([]any)
		slices.SortFunc(attributes, func(a, b any) int { return strings.Compare(keyOf(a), keyOf(b)) })
		for _, field := range value {
			sortAttributes(field)
		}
	}
}
