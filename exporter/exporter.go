package exporter

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/backend"
	"github.com/spanieldb/spaniel/exporter/internal/metadata"
	"github.com/spanieldb/spaniel/otlp"
)

type eventExporter struct {
	config    *Config
	telemetry *metadata.TelemetryBuilder
	producer  *otlp.Producer
}

func newExporter(settings exporter.Settings, config *Config) (*eventExporter, error) {
	telemetry, err := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	return &eventExporter{config: config, telemetry: telemetry}, err
}

func (e *eventExporter) start(_ context.Context, host component.Host) error {
	storage, err := backend.Find(host, e.config.Storage)
	if err == nil {
		e.producer = otlp.NewProducer(storage.Node(), time.Now)
	}
	return err
}

func (e *eventExporter) shutdown(context.Context) error {
	e.telemetry.Shutdown()
	return nil
}

// No span is refused for what it holds, so every error is the log's, and may be retried.

func (e *eventExporter) pushTraces(ctx context.Context, traces ptrace.Traces) error {
	stats, err := e.producer.Traces(ctx, traces)
	return e.count(ctx, stats, err)
}

func (e *eventExporter) pushLogs(ctx context.Context, logs plog.Logs) error {
	stats, err := e.producer.Logs(ctx, logs)
	return e.count(ctx, stats, err)
}

func (e *eventExporter) count(ctx context.Context, stats otlp.Stats, err error) error {
	if err == nil && stats != (otlp.Stats{}) {
		e.telemetry.SpanielInvalidUtf8Strings.Add(ctx, int64(stats.InvalidUTF8))
		e.telemetry.SpanielTruncatedRows.Add(ctx, int64(stats.Truncated))
	}
	return err
}
