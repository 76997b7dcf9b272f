//go:build stack

package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/spanieldb/spaniel/internal/instance"
	"github.com/spanieldb/spaniel/internal/stack"
)

// functionS3 lies between the function and S3. It fails the test on a request that the role in lambdafn/template.yaml would not allow.
type functionS3 struct {
	*httptest.Server
	spillsRead, largeSpillsWritten atomic.Int64
}

func watchFunctionS3(t *testing.T, s3 *stack.S3, prefix string) *functionS3 {
	target, err := url.Parse(s3.Endpoint())
	require.NoError(t, err)
	f, proxy := new(functionS3), httputil.NewSingleHostReverseProxy(target)
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key, underPrefix := strings.CutPrefix(r.URL.Path, "/"+stack.Bucket+"/"+prefix+"/")
		isSpill := underPrefix && strings.HasPrefix(key, "spill/")
		switch {
		case r.Method == http.MethodGet && underPrefix && strings.HasSuffix(key, ".segment"):
		case r.Method == http.MethodGet && isSpill:
			f.spillsRead.Add(1)
		case r.Method == http.MethodPut && isSpill:
			if r.ContentLength > stack.PayloadLimit {
				f.largeSpillsWritten.Add(1)
			}
		default:
			t.Errorf("the function's role does not allow %s %s", r.Method, r.URL)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(f.Close)
	return f
}

func testLargePayloads(t *testing.T, servers *stack.Stack) {
	settings := stack.ThroughLambda(emulators / 2)
	settings[queryKey+"max_request_body_size"] = 4 * stack.PayloadLimit
	s, random := deploy(t, servers, settings), seeded(1)

	// One trace lies in one segment, so that one call must take or give all its payloads.
	const length = 4 << 10
	payloads := make([]string, 2*stack.PayloadLimit/length)
	traces, spans := newBatch("bulk")
	for i := range payloads {
		payloads[i] = noise(random, length)
		span := addSpan(spans, i+1)
		span.SetTraceID(traceID(1))
		span.Attributes().PutStr("payload", payloads[i])
	}
	s.gateway.send(traces)
	s.node.flush()

	groupsThroughLambda := func(fields ...string) []instance.Group {
		reply := s.node.call(http.MethodPost, instance.QueryPath(allDatasets), overAllTime(fields...))
		require.Equal(t, []string{"lambda"}, decode[answer](t, reply, http.StatusOK).tiers())
		groups, err := reply.Groups()
		require.NoError(t, err)
		return groups
	}
	var want []instance.Group
	for _, payload := range slices.Sorted(slices.Values(payloads)) {
		want = append(want, instance.Group{"payload": payload, "COUNT": 1.0})
	}
	got := groupsThroughLambda(`"breakdowns": ["payload"], "orders": [{"column": "payload"}], "limit": 10000`)
	assert.True(t, assert.ObjectsAreEqual(want, got), "%d groups differ from the %d payloads", len(got), len(want))
	assert.Positive(t, s.functionS3.largeSpillsWritten.Load(), "the reply did not go through S3")
	assert.Zero(t, s.functionS3.spillsRead.Load(), "a small request went through S3")

	assert.Equal(t, []instance.Group{{"COUNT": float64(len(payloads) - 1)}}, groupsThroughLambda(where(filter("payload", "in", payloads[1:]))))
	assert.Positive(t, s.functionS3.spillsRead.Load(), "the request did not go through S3")
}

func testThrottling(t *testing.T, servers *stack.Stack) {
	const batches, clients = 30, 2 * emulators
	s := deploy(t, servers, stack.ThroughLambda(8*emulators))
	for number := range batches {
		s.gateway.send(numberedBatch(number))
	}
	s.node.flush()
	const enough = 20
	for deadline := time.Now().Add(patience); s.lambda.Throttled() < enough; {
		require.True(t, time.Now().Before(deadline), "only %d calls were throttled", s.lambda.Throttled())
		var queries errgroup.Group
		for range clients {
			queries.Go(func() error {
				groups, err := s.node.Query(t.Context(), allDatasets, overAllTime(where(isSpan), `"calculations": [{"op": "COUNT"}, {"op": "COUNT_DISTINCT", "column": "serial"}]`))
				const spans float64 = batches * spansPerBatch
				assert.Equal(t, []instance.Group{{"COUNT": spans, "COUNT_DISTINCT(serial)": spans}}, groups)
				return err
			})
		}
		require.NoError(t, queries.Wait())
	}
}
