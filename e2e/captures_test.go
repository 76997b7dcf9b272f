package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/internal/instance"
)

// A capture has one OTLP JSON request a line. Captures are kept outside the repository.
const captureSuffix = ".jsonl.gz"

var captureFolder = filepath.Join(repository, "..", "shared", "traces")

// knownFacts has checks of what other tools have counted in a capture.
var knownFacts = map[string]func(s *server){
	"otel-demo-astronomy": func(s *server) {
		assert.Equal(s.t, 128_254, s.count())
		assert.Equal(s.t, 64_151, s.count(isSpan))
		assert.Equal(s.t, 6_768, s.count(isSpan, filter("http.status_code", "=", 500)))
		assert.Equal(s.t, 6_768, s.count(isSpan, filter("http.status_code", "=", "500")))
		assert.Equal(s.t, 6_349, s.count(isSpan, filter("error", "=", true)))
	},
}

func TestCapturesComeBackAsSent(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(captureFolder, "*"+captureSuffix))
	require.NoError(t, err)
	if len(paths) == 0 {
		t.Skipf("there are no captures in %s", captureFolder)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), captureSuffix)
		t.Run(name, func(t *testing.T) {
			s := serve(t, nil)
			sent := s.load(path)
			s.atEveryStage(func(s *server) {
				if s.stage == replayed || s.stage == flushed {
					s.requireTraces(sent.sample(500)) // to fetch them all at every stage takes minutes
				} else {
					s.requireTraces(sent)
				}
				if check, ok := knownFacts[name]; ok {
					check(s)
				}
			})
		})
	}
}

// sample gives the traces with the lowest ids.
func (forms spanForms) sample(most int) spanForms {
	ids, some := slices.SortedFunc(maps.Keys(forms), func(a, b pcommon.TraceID) int { return bytes.Compare(a[:], b[:]) }), spanForms{}
	for _, id := range ids[:min(most, len(ids))] {
		some[id] = forms[id]
	}
	return some
}

// load posts each line of a capture as it is.
func (s *server) load(path string) spanForms {
	compressed, err := os.ReadFile(path)
	require.NoError(s.t, err)
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	require.NoError(s.t, err)
	lines, err := io.ReadAll(reader)
	require.NoError(s.t, err)
	sent := spanForms{}
	for line := range bytes.Lines(lines) {
		require.NoError(s.t, s.Export(s.t.Context(), "traces", instance.JSON, line))
		traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(line)
		require.NoError(s.t, err)
		sent.add(traces)
	}
	return sent
}
