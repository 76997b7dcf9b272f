package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spanieldb/spaniel/internal/instance"
)

type dataset struct{ Name, Slug string }

// columnTypes gives the type of each column of a dataset.
func (s *server) columnTypes(dataset string) map[string]string {
	type column struct {
		Name string `json:"key_name"`
		Type string
	}
	types := map[string]string{}
	for _, c := range decode[[]column](s.t, s.call(http.MethodGet, "/1/columns/"+dataset, ""), http.StatusOK) {
		types[c.Name] = c.Type
	}
	return types
}

func TestDatasetsAndColumnsAreListed(t *testing.T) {
	s := serve(t, nil)
	assert.JSONEq(t, "[]", string(s.call(http.MethodGet, "/1/datasets", "").Body))
	for i, row := range []struct {
		service    string
		attributes map[string]any
	}{
		{"Checkout", map[string]any{"items": 3, "total": 9.5, "gift": true, "code": 500}},
		{"Checkout", map[string]any{"code": "declined"}},
		{"cart", map[string]any{"size": 2}},
		{"", nil},
	} {
		traces, span := oneSpan(row.service, i+1)
		assert.NoError(t, span.Attributes().FromRaw(row.attributes))
		s.send(traces)
	}
	s.atEveryStage(func(s *server) {
		assert.Equal(s.t, []dataset{{"cart", "cart"}, {"Checkout", "checkout"}, {"unknown_service", "unknown_service"}},
			decode[[]dataset](s.t, s.call(http.MethodGet, "/1/datasets", ""), http.StatusOK))
		assert.Equal(s.t, map[string]string{
			"items": "integer", "total": "float", "gift": "boolean", "code": "string",
			"name": "string", "service.name": "string", "duration_ms": "float", "status_code": "integer", "meta.signal_type": "string",
			"trace.trace_id": "string", "trace.span_id": "string", "span.kind": "string", "span.num_events": "integer", "span.num_links": "integer",
		}, s.columnTypes("checkout"))
		assert.Subset(s.t, s.columnTypes(allDatasets), map[string]string{"items": "integer", "size": "integer"})
		assert.Contains(s.t, requireProblem(s.t, s.call(http.MethodGet, "/1/columns/nowhere", ""), http.StatusNotFound).Detail, "nowhere")

		misspelled := s.call(http.MethodPost, instance.QueryPath("checkout"), overAllTime(`"breakdowns": ["totl"]`))
		assert.Equal(s.t, []string{`column "totl" has never been seen; the nearest is "total"`}, decode[struct{ Warnings []string }](s.t, misspelled, http.StatusOK).Warnings)
		groups, err := misspelled.Groups()
		assert.NoError(s.t, err)
		assert.Equal(s.t, []instance.Group{{"totl": nil, "COUNT": 2.0}}, groups)
	})
}
