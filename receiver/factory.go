//go:generate go tool mdatagen metadata.yaml

// Package receiver is the spaniel_query receiver, which serves the HTTP API.
package receiver

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"

	"github.com/spanieldb/spaniel/receiver/internal/metadata"
)

// NewFactory makes the factory of the spaniel_query receiver.
func NewFactory() receiver.Factory {
	return receiver.NewFactory(metadata.Type, defaultConfig, receiver.WithTraces(create, metadata.TracesStability))
}

func create(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Traces) (receiver.Traces, error) {
	return &queryReceiver{config: config.(*Config), settings: settings.TelemetrySettings, next: next}, nil
}
