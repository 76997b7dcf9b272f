package jaeger_test

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/internal/querytest"
)

func get(t *testing.T, s *querytest.Server, target string) string {
	t.Helper()
	status, reply := s.Do(http.MethodGet, target, "")
	require.Equal(t, http.StatusOK, status, reply)
	return reply
}

type envelope[T any] struct {
	Data                 []T
	Total, Limit, Offset int
	Errors               []struct {
		Code         int
		Msg, TraceID string
	}
}

// decodeV1 takes no field that T lacks.
func decodeV1[T any](t *testing.T, reply string) (e envelope[T]) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(reply))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&e))
	require.NotNil(t, e.Data)
	return e
}

func getV1[T any](t *testing.T, s *querytest.Server, target string) []T {
	t.Helper()
	return decodeV1[T](t, get(t, s, target)).Data
}

// v3Schemas reads Jaeger's OpenAPI document. Its Go types for version 3 cannot be imported.
var v3Schemas = sync.OnceValues(func() (map[string]*jsonschema.Schema, error) {
	folder, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/jaegertracing/jaeger-idl").Output()
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(folder)), "swagger", "api_v3", "query_service.openapi.json"))
	if err != nil {
		return nil, err
	}
	var document struct {
		Components struct{ Schemas map[string]*jsonschema.Schema }
	}
	err = json.Unmarshal([]byte(strings.ReplaceAll(string(text), "#/components/schemas/", "#/$defs/")), &document)
	for _, schema := range document.Components.Schemas {
		schema.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
	}
	return document.Components.Schemas, err
})

// getV3 requires that the reply is a message of jaeger.api_v3, with no field of its own.
func getV3(t *testing.T, s *querytest.Server, target, message string) string {
	t.Helper()
	schemas, err := v3Schemas()
	require.NoError(t, err)
	schema, err := (&jsonschema.Schema{Ref: "#/$defs/jaeger.api_v3." + message, Defs: schemas}).Resolve(nil)
	require.NoError(t, err)
	reply := get(t, s, target)
	var value any
	require.NoError(t, json.Unmarshal([]byte(reply), &value))
	require.NoError(t, schema.Validate(value))
	return reply
}

func decodeOTLP(t *testing.T, reply string) ptrace.Traces {
	t.Helper()
	var wrapper struct{ Result json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(reply), &wrapper))
	traces, err := (&ptrace.JSONUnmarshaler{DisallowUnknownFields: true}).UnmarshalTraces(wrapper.Result)
	require.NoError(t, err)
	return traces
}

func eachSpan(traces ptrace.Traces, visit func(ptrace.ResourceSpans, ptrace.ScopeSpans, ptrace.Span)) {
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				visit(resource, scope, span)
			}
		}
	}
}
