//go:build stack

package bench

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/internal/instance"
	"github.com/spanieldb/spaniel/internal/querytest"
	"github.com/spanieldb/spaniel/internal/stack"
)

const (
	spansPerSecond = 50_000
	// The broker is slow until its JVM is warm. A run is long enough for each partition to seal and upload a full segment.
	warmUp, runTime = 20 * time.Second, 60 * time.Second
	pollPause       = 5 * time.Millisecond
)

// probed is an OTLP request of about 1,000 spans, one of which is in the dataset "probe" and has the request's number.
type probed struct {
	body  []byte
	spans int
	// When it was acknowledged, and when a reply first had its probe.
	acknowledged, seen time.Time
}

func makeRequests(b *testing.B) (requests []*probed) {
	for traces := range traffic(int((warmUp+runTime).Seconds())*spansPerSecond, 33*time.Second) {
		probe := querytest.Spans(len(requests)+1, 1).ResourceSpans()
		probe.At(0).Resource().Attributes().PutStr("service.name", "probe")
		probe.MoveAndAppendTo(traces.ResourceSpans())
		body, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
		require.NoError(b, err)
		requests = append(requests, &probed{body: body, spans: traces.SpanCount()})
	}
	return requests
}

func startPair(b *testing.B) (gateway, node *instance.Process) {
	servers, err := stack.Start(b.Context(), "../.tools")
	require.NoError(b, err)
	b.Cleanup(func() { assert.NoError(b, servers.Close()) })
	d, err := servers.Deploy(b.Context(), stack.Plan{Name: strings.ToLower(rand.Text()), Binaries: "../bin", Configs: "../config", Emulators: 1})
	require.NoError(b, err)
	b.Cleanup(d.Lambda.Kill)
	start := func(options instance.Options) *instance.Process {
		options.DataFolder = b.TempDir()
		p, err := instance.Start(b.Context(), options)
		require.NoError(b, err)
		b.Cleanup(p.Kill)
		return p
	}
	gateway, node = start(d.Gateway), start(d.Node)
	require.Eventually(b, func() bool { return gateway.SendTraces(b.Context(), querytest.Spans(1, 1)) == nil }, time.Minute, pollPause)
	return gateway, node
}

// send keeps to the rate whether or not earlier requests have been answered.
func send(b *testing.B, gateway *instance.Process, requests []*probed) {
	var inFlight sync.WaitGroup
	due := time.Now()
	for _, r := range requests {
		time.Sleep(time.Until(due))
		due = due.Add(time.Duration(r.spans) * time.Second / spansPerSecond)
		inFlight.Go(func() {
			assert.NoError(b, gateway.Export(b.Context(), "traces", instance.Protobuf, r.body))
			r.acknowledged = time.Now()
		})
	}
	inFlight.Wait()
}

func watch(b *testing.B, node *instance.Process, requests []*probed) {
	for next, deadline := 0, time.Now().Add(3*runTime); next < len(requests); time.Sleep(pollPause) {
		require.True(b, time.Now().Before(deadline), "request %d was never seen", next)
		// Until the first probe is there, the dataset is not found.
		groups, _ := node.Query(b.Context(), "probe", querytest.AllTime(fmt.Sprintf(`"breakdowns":["n"],"filters":[{"column":"n","op":">","value":%d}]`, next)))
		for _, group := range groups {
			if r := requests[int(group["n"].(float64))-1]; r.seen.IsZero() {
				r.seen = time.Now()
			}
		}
		for next < len(requests) && !requests[next].seen.IsZero() {
			next++
		}
	}
}

func BenchmarkAcknowledgedToQueryableThroughKafka(b *testing.B) {
	requests := makeRequests(b)
	gateway, node := startPair(b)
	var sender sync.WaitGroup
	sender.Go(func() { send(b, gateway, requests) })
	watch(b, node, requests)
	sender.Wait()

	measured := requests[len(requests)*int(warmUp.Seconds())/int((warmUp+runTime).Seconds()):]
	var waits []float64
	spans := 0
	for _, r := range measured {
		waits, spans = append(waits, max(r.seen.Sub(r.acknowledged).Seconds()*1000, 0)), spans+r.spans
	}
	slices.Sort(waits)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(spans)/measured[len(measured)-1].acknowledged.Sub(measured[0].acknowledged).Seconds(), "spans/s")
	b.ReportMetric(waits[len(waits)/2], "p50-ms")
	b.ReportMetric(waits[len(waits)*99/100], "p99-ms")
	b.ReportMetric(waits[len(waits)-1], "worst-ms")
}
