package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/spanieldb/spaniel/internal/instance"
)

const requestLimit = 20 << 20

func (s *server) dial() *grpc.ClientConn {
	connection, err := grpc.NewClient(instance.Address(s.Ports.GRPC), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	require.NoError(s.t, err)
	s.t.Cleanup(func() { assert.NoError(s.t, connection.Close()) })
	return connection
}

// nearlyFullRequest is less than 8 KiB short of the limit.
func nearlyFullRequest() (ptrace.Traces, ptrace.SpanSlice) {
	traces, spans := newBatch("bulk")
	random, sizer := seeded(1), new(ptrace.ProtoMarshaler)
	const spanFraming = 3
	for size := 0; size < requestLimit-8<<10; {
		span := addSpan(spans, spans.Len()+1)
		span.Attributes().PutStr("payload", noise(random, 4<<10))
		size += sizer.SpanSize(span) + spanFraming
	}
	return traces, spans
}

func TestRequestsUpTo20MiBAreTaken(t *testing.T) {
	for protocol, send := range map[string]func(*server, ptrace.Traces) error{
		"HTTP": func(s *server, traces ptrace.Traces) error { return s.SendTraces(s.t.Context(), traces) },
		"gRPC": func(s *server, traces ptrace.Traces) error {
			_, err := ptraceotlp.NewGRPCClient(s.dial()).Export(s.t.Context(), ptraceotlp.NewExportRequestFromTraces(traces))
			return err
		},
	} {
		t.Run(protocol, func(t *testing.T) {
			s := serve(t, nil)
			traces, spans := nearlyFullRequest()
			require.InDelta(t, requestLimit, new(ptrace.ProtoMarshaler).TracesSize(traces), 8<<10)
			require.NoError(t, send(s, traces))
			sent := spans.Len()
			assert.Equal(t, sent, s.count(filter("payload", "exists", nil)))

			addSpan(spans, sent+1).Attributes().PutStr("payload", noise(seeded(2), 8<<10))
			require.Error(t, send(s, traces), "the request is over the limit")
			assert.Equal(t, sent, s.count())
		})
	}
}

func TestLogsAreStoredAndQueried(t *testing.T) {
	s, logs := serve(t, nil), plog.NewLogs()
	resource := logs.ResourceLogs().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "shop")
	records := resource.ScopeLogs().AppendEmpty().LogRecords()
	add := func(severity plog.SeverityNumber, body string) plog.LogRecord {
		record := records.AppendEmpty()
		record.SetTimestamp(noon)
		record.SetSeverityNumber(severity)
		record.Body().SetStr(body)
		return record
	}
	add(plog.SeverityNumberInfo, "cart saved")
	declined := add(plog.SeverityNumberError, "card declined")
	declined.SetTraceID(traceID(1))
	declined.SetSpanID(spanID(1))
	declined.Attributes().PutInt("attempt", 3)
	for range 2 { // equal logs are not duplicates
		require.NoError(t, s.SendLogs(t.Context(), logs))
	}
	traces, _ := oneSpan("shop", 1)
	s.send(traces)
	sent := spanForms{}
	sent.add(traces)

	s.atEveryStage(func(s *server) {
		assert.Equal(s.t, []instance.Group{
			{"severity": "error", "body": "card declined", "attempt": 3.0, "trace.trace_id": traceID(1).String(), "COUNT": 2.0},
			{"severity": "info", "body": "cart saved", "attempt": nil, "trace.trace_id": nil, "COUNT": 2.0},
		}, s.query(where(filter("meta.signal_type", "=", "log"), filter("service.name", "=", "shop")),
			`"breakdowns": ["severity", "body", "attempt", "trace.trace_id"], "orders": [{"column": "severity"}]`))
		assert.Equal(s.t, 2, s.count(filter("body", "contains", "declined")))
		s.requireTraces(sent) // which its logs do not become part of
	})
}

// Both refusals are ones that OTLP tells a sender not to retry.
func TestMetricsAreRefused(t *testing.T) {
	s, metrics := serve(t, nil), pmetric.NewMetrics()
	metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty().SetEmptyGauge().DataPoints().AppendEmpty().SetIntValue(1)
	request := pmetricotlp.NewExportRequestFromMetrics(metrics)

	_, err := pmetricotlp.NewGRPCClient(s.dial()).Export(t.Context(), request)
	assert.Equal(t, codes.Unimplemented, status.Code(err))
	assert.ErrorContains(t, err, "MetricsService")

	body, err := request.MarshalProto()
	require.NoError(t, err)
	reply := s.request(http.MethodPost, s.OTLPURL("/v1/metrics"), http.Header{"Content-Type": {instance.Protobuf}}, string(body))
	assert.Equal(t, http.StatusNotFound, reply.Status)
	assert.Zero(t, s.count())
}
