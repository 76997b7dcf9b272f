package exporter

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter/exportertest"

	"github.com/spanieldb/spaniel/backend"
	"github.com/spanieldb/spaniel/internal/querytest"
)

func configWith(t *testing.T, keys map[string]any) *Config {
	config := defaultConfig().(*Config)
	require.NoError(t, confmap.NewFromStringMap(keys).Unmarshal(config))
	return config
}

func TestStorageMustNameAStorageExtension(t *testing.T) {
	assert.NoError(t, configWith(t, map[string]any{"storage": "spaniel_storage/other"}).Validate())
	assert.ErrorContains(t, configWith(t, map[string]any{"storage": "file_storage"}).Validate(), "storage must")

	e, err := NewFactory().CreateTraces(t.Context(), exportertest.NewNopSettings(NewFactory().Type()), defaultConfig())
	require.NoError(t, err)
	assert.ErrorContains(t, e.Start(t.Context(), componenttest.NewNopHost()), "storage: ")
	assert.NoError(t, e.Shutdown(t.Context()))
}

func TestTheSenderLearnsOfAFullDiskAndMayRetry(t *testing.T) {
	host := newTestHost(t, func(c *backend.Config) { c.Disk.MinFreeMiB = 1 << 32 })
	for name, keys := range map[string]map[string]any{"by default": nil, "behind a queue": {"sending_queue::queue_size": 10}} {
		e, err := NewFactory().CreateTraces(t.Context(), exportertest.NewNopSettings(NewFactory().Type()), configWith(t, keys))
		require.NoError(t, err)
		require.NoError(t, e.Start(t.Context(), host))
		err = e.ConsumeTraces(t.Context(), querytest.Spans(1, 1))
		assert.ErrorContains(t, err, "nearly full", name)
		assert.False(t, consumererror.IsPermanent(err), name)
		require.NoError(t, e.Shutdown(t.Context()))
	}
}
