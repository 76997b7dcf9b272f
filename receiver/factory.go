//go:generate go tool mdatagen metadata.yaml

// Package receiver is the spaniel_query receiver, which serves the HTTP API.
package receiver

import (
	"context"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"

	"github.com/spanieldb/spaniel/receiver/internal/metadata"
)

// NewFactory makes the factory of the spaniel_query receiver.
func NewFactory() receiver.Factory {
	return receiver.NewFactory(metadata.Type, defaultConfig,
		receiver.WithTraces(createTraces, metadata.TracesStability),
		receiver.WithLogs(createLogs, metadata.LogsStability))
}

func createTraces(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Traces) (receiver.Traces, error) {
	r := share(settings, config.(*Config))
	r.traces = next
	return r, nil
}

func createLogs(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Logs) (receiver.Logs, error) {
	r := share(settings, config.(*Config))
	r.logs = next
	return r, nil
}

// receivers has a *queryReceiver by *Config. The Collector makes one for each signal, and they must share a port.
var receivers sync.Map

func share(settings receiver.Settings, config *Config) *queryReceiver {
	shared, _ := receivers.LoadOrStore(config, &queryReceiver{config: config, settings: settings.TelemetrySettings})
	r := shared.(*queryReceiver)
	r.unstarted++
	return r
}

func (r *queryReceiver) forget() { receivers.CompareAndDelete(r.config, r) }
