//go:generate go tool mdatagen metadata.yaml

// Package exporter is the spaniel exporter: it flattens spans and logs into wide events and appends them to the log.
package exporter

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"

	"github.com/spanieldb/spaniel/exporter/internal/metadata"
)

// NewFactory makes the factory of the spaniel exporter.
func NewFactory() exporter.Factory {
	return exporter.NewFactory(metadata.Type, defaultConfig,
		exporter.WithTraces(createTraces, metadata.TracesStability),
		exporter.WithLogs(createLogs, metadata.LogsStability))
}

func createTraces(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Traces, error) {
	e, err := newExporter(settings, config.(*Config))
	if err != nil {
		return nil, err
	}
	return exporterhelper.NewTraces(ctx, settings, config, e.pushTraces, e.helperOptions()...)
}

func createLogs(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Logs, error) {
	e, err := newExporter(settings, config.(*Config))
	if err != nil {
		return nil, err
	}
	return exporterhelper.NewLogs(ctx, settings, config, e.pushLogs, e.helperOptions()...)
}

func (e *eventExporter) helperOptions() []exporterhelper.Option {
	return []exporterhelper.Option{
		exporterhelper.WithStart(e.start),
		exporterhelper.WithShutdown(e.shutdown),
		exporterhelper.WithCapabilities(consumer.Capabilities{MutatesData: false}),
		exporterhelper.WithTimeout(e.config.Timeout),
		exporterhelper.WithQueue(e.config.Queue),
		exporterhelper.WithRetry(e.config.Retry),
	}
}
