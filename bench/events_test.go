//go:build stack

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tinylib/msgp/msgp"

	"github.com/spanieldb/spaniel/internal/instance"
)

// roundMark is replaced in each request, so that no event is a duplicate.
const roundMark = "ROUND###"

// beelineSpan has 20 fields, and takes about 600 bytes as JSON.
func beelineSpan(n int) map[string]any {
	id := func(n int) string { return fmt.Sprintf("%s-0000-4000-8000-%012x", roundMark, n) }
	return map[string]any{
		"trace.trace_id": id(n / 10), "trace.span_id": id(n), "trace.parent_id": id(n / 10 * 10), "name": fmt.Sprint("handler ", n%20),
		"service_name": "shop", "duration_ms": float64(n%997) / 7, "meta.beeline_version": "1.18.0", "meta.local_hostname": fmt.Sprint("web-", n%8),
		"meta.span_type": "leaf", "meta.type": "http_request", "request.method": "GET", "request.path": fmt.Sprint("/products/", n%500),
		"request.host": "shop.example", "request.content_length": n % 4096, "response.status_code": 200, "app.user_id": n * 7919 % 100_000,
		"app.cart_items": n % 9, "app.cached": n%3 == 0, "app.region": "eu-west-1", "app.plan": "pro",
	}
}

// BenchmarkEventsAPI has one client of config/local.yaml wait for each reply, and so for each sync of the log.
func BenchmarkEventsAPI(b *testing.B) {
	batch := make([]any, 8000)
	for n := range batch {
		batch[n] = map[string]any{"time": time.Now(), "data": beelineSpan(n)}
	}
	pack := func(v any) ([]byte, error) { return msgp.AppendIntf(nil, v) }
	run := func(name, path, contentType string, marshal func(any) ([]byte, error), content any, events int) {
		b.Run(name, func(b *testing.B) {
			p, err := instance.Start(b.Context(), instance.Options{Binary: "../bin/spaniel", Config: "../config/local.yaml", DataFolder: b.TempDir()})
			require.NoError(b, err)
			defer func() { assert.NoError(b, p.Stop()) }()
			template, err := marshal(content)
			require.NoError(b, err)
			b.SetBytes(int64(len(template)))
			for round := 0; b.Loop(); round++ {
				body := bytes.ReplaceAll(template, []byte(roundMark), fmt.Appendf(nil, "%08x", round+1))
				reply, err := p.Do(b.Context(), http.MethodPost, p.QueryURL(path), http.Header{"Content-Type": {contentType}}, body)
				require.NoError(b, err)
				require.False(b, bytes.Contains(reply.Body, []byte("error")))
			}
			b.ReportMetric(float64(b.N*events)/b.Elapsed().Seconds(), "events/s")
		})
	}
	run("single", "/1/events/shop", instance.JSON, json.Marshal, beelineSpan(1), 1)
	run("batch-of-50", "/1/batch/shop", instance.JSON, json.Marshal, batch[:50], 50)
	run("large-json", "/1/batch/shop", instance.JSON, json.Marshal, batch, len(batch))
	run("large-msgpack", "/1/batch/shop", "application/msgpack", pack, batch, len(batch))
}
