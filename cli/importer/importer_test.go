package importer

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/cli/client"
	"github.com/spanieldb/spaniel/internal/shop"
)

// BenchmarkImport times the client alone, against a server that takes everything and stores nothing.
func BenchmarkImport(b *testing.B) {
	var spans, events bytes.Buffer
	opening := time.Unix(1e9, 0)
	source := shop.New(1, opening, opening)
	for minute := range 120 {
		traces, _ := source.Until(opening.Add(time.Duration(minute+1) * time.Minute))
		text, err := new(ptrace.JSONMarshaler).MarshalTraces(traces)
		require.NoError(b, err)
		spans.Write(append(text, '\n'))
	}
	for i := range 300_000 {
		fmt.Fprintf(&events, `{"timestamp":"2026-01-02T15:04:05.%03dZ","level":"info","route":"/r/%d","status":200,"ms":%d.5,"user":"u%d","text":"request served"}`+"\n", i%1000, i%50, i%900, i)
	}
	sink := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Header.Get("Content-Type") == client.JSON {
			w.Header().Set("Content-Type", client.JSON)
			fmt.Fprintf(w, `[{"status":202}%s]`, strings.Repeat(`,{"status":202}`, bytes.Count(body, []byte(`,{"data":`))))
		}
	}))
	defer sink.Close()
	port, err := client.New(sink.URL, "")
	require.NoError(b, err)
	options := Options{Server: port, OTLP: port, TimeFields: TimeFields, Say: func(message string) { b.Error(message) }, Progress: func(int64, Counts) {}}
	for name, text := range map[string][]byte{"spans": spans.Bytes(), "events": events.Bytes()} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Run(b.Context(), []File{{Name: name, Dataset: name, Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(text)), nil }}}, options)
			}
		})
	}
}
