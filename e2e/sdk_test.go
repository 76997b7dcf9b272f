package e2e

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/spanieldb/spaniel/internal/instance"
)

func grpcExporters(s *server) (sdktrace.SpanExporter, sdklog.Exporter, error) {
	spans, err := otlptracegrpc.New(s.t.Context(), otlptracegrpc.WithGRPCConn(s.dial()))
	logs, logsErr := otlploggrpc.New(s.t.Context(), otlploggrpc.WithGRPCConn(s.dial()))
	return spans, logs, errors.Join(err, logsErr)
}

func httpExporters(s *server) (sdktrace.SpanExporter, sdklog.Exporter, error) {
	spans, err := otlptracehttp.New(s.t.Context(), otlptracehttp.WithEndpointURL(s.OTLPURL("/v1/traces")), otlptracehttp.WithCompression(otlptracehttp.GzipCompression))
	logs, logsErr := otlploghttp.New(s.t.Context(), otlploghttp.WithEndpointURL(s.OTLPURL("/v1/logs")))
	return spans, logs, errors.Join(err, logsErr)
}

// checkOut is an instrumented request whose child span fails and logs.
func checkOut(ctx context.Context, tracer trace.Tracer, logger log.Logger) trace.SpanContext {
	ctx, root := tracer.Start(ctx, "POST /checkout", trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(attribute.StringSlice("skus", []string{"a", "b"})))
	defer root.End()
	ctx, child := tracer.Start(ctx, "charge", trace.WithLinks(trace.Link{SpanContext: root.SpanContext()}))
	defer child.End()
	child.RecordError(errors.New("declined"))
	child.SetStatus(codes.Error, "no funds")
	var record log.Record
	record.SetSeverity(log.SeverityWarn)
	record.SetBody(attribute.StringValue("card declined"))
	record.AddAttributes(attribute.Int("attempt", 3))
	logger.Emit(ctx, record)
	return root.SpanContext()
}

func TestTheGoSDKSendsSpansAndLogs(t *testing.T) {
	for protocol, exporters := range map[string]func(*server) (sdktrace.SpanExporter, sdklog.Exporter, error){"gRPC": grpcExporters, "HTTP": httpExporters} {
		t.Run(protocol, func(t *testing.T) {
			s, shop := serve(t, nil), resource.NewSchemaless(attribute.String("service.name", "shop"))
			spanExporter, logExporter, err := exporters(s)
			require.NoError(t, err)
			spans := sdktrace.NewTracerProvider(sdktrace.WithBatcher(spanExporter), sdktrace.WithResource(shop))
			logs := sdklog.NewLoggerProvider(sdklog.WithProcessor(sdklog.NewBatchProcessor(logExporter)), sdklog.WithResource(shop))
			root := checkOut(t.Context(), spans.Tracer("checkout"), logs.Logger("checkout"))
			require.NoError(t, errors.Join(spans.Shutdown(t.Context()), logs.Shutdown(t.Context())))

			for _, want := range []map[string]any{
				{"name": "POST /checkout", "span.kind": "server", "skus": `["a","b"]`, "trace.span_id": root.SpanID().String()},
				{"name": "charge", "error": true, "status_message": "no funds", "exception.message": "declined", "trace.parent_id": root.SpanID().String()},
				{"name": "exception", "parent_name": "charge", "meta.annotation_type": "span_event"},
				{"meta.annotation_type": "link", "trace.link.span_id": root.SpanID().String()},
				{"meta.signal_type": "log", "severity": "warn", "body": "card declined", "attempt": 3},
			} {
				filters := []string{filter("trace.trace_id", "=", root.TraceID().String()), filter("service.name", "=", "shop"), filter("library.name", "=", "checkout")}
				for column, value := range want {
					filters = append(filters, filter(column, "=", value))
				}
				assert.Equal(t, 1, s.count(filters...), want)
			}
			assert.Equal(t, 5, s.count())
			assert.Contains(t, string(s.call(http.MethodGet, instance.TracePath(root.TraceID().String()), "").Body), `"message":"no funds"`)
		})
	}
}
