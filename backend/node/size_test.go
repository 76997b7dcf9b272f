package node_test

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/internal/querytest"
)

// The capture has one OTLP JSON request a line, and is kept outside the repository.
func TestTheOTelDemoTakesLessRoomThanZstdOfItsProtobuf(t *testing.T) {
	const zstdBytesPerSpan, betweenRequests = 49.0, 550 * time.Millisecond
	file, err := os.Open(filepath.Join("..", "..", "..", "shared", "traces", "otel-demo-astronomy.jsonl.gz"))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("there is no capture")
	}
	require.NoError(t, err)
	defer file.Close()
	plain, err := gzip.NewReader(file)
	require.NoError(t, err)

	s, requests, spans := querytest.Start(t), bufio.NewScanner(plain), 0
	for requests.Buffer(nil, 1<<30); requests.Scan(); s.Advance(betweenRequests) {
		traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(requests.Bytes())
		require.NoError(t, err)
		s.Send(traces)
		spans += traces.SpanCount()
	}
	require.Equal(t, 64_151, spans)
	s.Flush()

	var bytes int64
	require.NoError(t, filepath.Walk(s.Options.Folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += info.Size()
		}
		return err
	}))
	t.Logf("%.2f bytes a span", float64(bytes)/float64(spans))
	assert.Less(t, float64(bytes)/float64(spans), zstdBytesPerSpan)
}
