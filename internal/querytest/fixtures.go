package querytest

import (
	"encoding/binary"
	"fmt"
	"iter"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Spans makes the spans numbered from first on, of the service "shop" and at Epoch. Span n has n,
// which must be above 0, as its trace id, its span id and its attribute "n".
func Spans(first, count int) ptrace.Traces {
	traces := ptrace.NewTraces()
	resource := traces.ResourceSpans().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "shop")
	spans := resource.ScopeSpans().AppendEmpty().Spans()
	for n := first; n < first+count; n++ {
		var id pcommon.TraceID
		binary.BigEndian.PutUint64(id[8:], uint64(n))
		span := spans.AppendEmpty()
		span.SetTraceID(id)
		span.SetSpanID(pcommon.SpanID(id[8:]))
		span.SetName("GET /")
		span.SetStartTimestamp(Epoch * 1e9)
		span.SetEndTimestamp(Epoch*1e9 + pcommon.Timestamp(n)*1500)
		span.Attributes().PutInt("n", int64(n))
	}
	return traces
}

// FirstSpan is the first span of the first scope.
func FirstSpan(traces ptrace.Traces) ptrace.Span {
	return traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0)
}

// Totals is the URL of a query over all datasets that wants no series.
const Totals = "/1/query/__all__?series=false"

// AllTime makes a specification over all time from its other fields, such as `"limit":1`.
func AllTime(fields string) string { return `{"start_time":0,"end_time":2e10,` + fields + `}` }

// Results runs a query of AllTime, and gives the data of its results.
func (s *Server) Results(fields string) (results []map[string]any) {
	s.t.Helper()
	answer := s.Ask(Totals, AllTime(fields))
	require.Equal(s.t, http.StatusOK, answer.Status, answer)
	for _, result := range answer.Data.Results {
		results = append(results, result.Data)
	}
	return results
}

// Rows counts all rows.
func (s *Server) Rows() int {
	s.t.Helper()
	return int(s.Results(`"usage_mode":true`)[0]["COUNT"].(float64))
}

// Path is that of a file in the first partition's folder.
func (s *Server) Path(name string) string {
	return filepath.Join(s.Options.Folder, "partition-0", name)
}

// Files lists by name the files of the first partition that match a pattern.
func (s *Server) Files(pattern string) []string {
	s.t.Helper()
	paths, err := filepath.Glob(s.Path(pattern))
	require.NoError(s.t, err)
	return paths
}

// Rewrite changes a file in place.
func Rewrite(t testing.TB, path string, change func(stored []byte) []byte) {
	t.Helper()
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, change(stored), 0o600))
}

// Flipped copies bytes with one bit of one of them changed.
func Flipped(stored []byte, at int) []byte {
	damaged := slices.Clone(stored)
	damaged[at] ^= 1 << (at % 8)
	return damaged
}

// Damaged describes and gives copies of bytes that are flipped, or cut off, at every stride-th byte.
func Damaged(stored []byte, stride int) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for at := 0; at < len(stored); at += stride {
			if !yield(fmt.Sprint("flipped at ", at), Flipped(stored, at)) || !yield(fmt.Sprint("cut at ", at), slices.Clone(stored[:at])) {
				return
			}
		}
	}
}
