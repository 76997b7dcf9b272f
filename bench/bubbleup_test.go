package bench

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/internal/querytest"
)

// BenchmarkBubbleUp compares the slow spans among ten million on disk with the rest. It times rows and values on them too.
func BenchmarkBubbleUp(b *testing.B) {
	const spans = 10_000_000
	s := startNode(b)
	load(s, spans)
	s.Flush()
	all := querytest.AllTime(`"filters":[{"column":"span.kind","op":"exists"}]`)
	for _, q := range []struct{ name, route, body string }{
		{"slow", "bubbleup", `{"query":` + all + `,"selection":[{"column":"duration_ms","op":">","value":200}]}`},
		{"half", "bubbleup", `{"query":` + all + `,"selection":[{"column":"trace.trace_id","op":">=","value":"80000000000000000000000000000000"}]}`},
		{"newest-rows", "rows", all},
		{"slowest-rows", "rows", querytest.AllTime(`"orders":[{"column":"duration_ms","order":"descending"}]`)},
		{"values", "values", querytest.AllTime(`"column":"user.id","prefix":"u1"`)},
	} {
		b.Run(q.name, func(b *testing.B) {
			var reply struct{ Selection, Baseline struct{ Rows int } }
			for b.Loop() {
				status, text := s.Do(http.MethodPost, "/1/"+q.route+"/__all__", q.body)
				require.Equal(b, http.StatusOK, status, text)
				require.NoError(b, json.Unmarshal([]byte(text), &reply))
			}
			if q.route == "bubbleup" {
				require.Positive(b, reply.Selection.Rows)
				require.GreaterOrEqual(b, reply.Selection.Rows+reply.Baseline.Rows, spans)
			}
		})
	}
}
