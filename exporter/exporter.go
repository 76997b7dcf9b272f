package exporter

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/spanieldb/spaniel/backend/log"
	"github.com/spanieldb/spaniel/backend/log/kafka"
	"github.com/spanieldb/spaniel/exporter/internal/metadata"
	"github.com/spanieldb/spaniel/otlp"
)

// storage is what the exporter needs of the spaniel_storage extension.
type storage interface{ Log() log.Writer }

type eventExporter struct {
	config    *Config
	logger    *zap.Logger
	telemetry *metadata.TelemetryBuilder
	producer  *otlp.Producer
	kafka     *kafka.Writer // nil if the log is the extension's
}

func newExporter(settings exporter.Settings, config *Config) (*eventExporter, error) {
	telemetry, err := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	return &eventExporter{config: config, logger: settings.Logger, telemetry: telemetry}, err
}

func (e *eventExporter) start(ctx context.Context, host component.Host) error {
	writer, err := e.openLog(ctx, host)
	if err == nil {
		e.producer = otlp.NewProducer(writer, time.Now)
	}
	return err
}

func (e *eventExporter) openLog(ctx context.Context, host component.Host) (log.Writer, error) {
	if config := e.config.Kafka.Get(); config != nil {
		options, err := config.Options(ctx, e.logger)
		if err == nil {
			e.kafka, err = kafka.NewWriter(options)
		}
		return e.kafka, err
	}
	extension, ok := host.GetExtensions()[e.config.Storage].(storage)
	if !ok {
		return nil, fmt.Errorf("storage: %q must be listed in service::extensions, unless the exporter has a kafka block", e.config.Storage)
	}
	return extension.Log(), nil
}

func (e *eventExporter) shutdown(context.Context) error {
	if e.telemetry.Shutdown(); e.kafka != nil {
		return e.kafka.Close()
	}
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
