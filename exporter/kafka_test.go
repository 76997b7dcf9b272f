package exporter

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"

	"github.com/spanieldb/spaniel/internal/querytest"
)

func startGateway(t *testing.T, kafka map[string]any) exporter.Traces {
	config := configWith(t, map[string]any{"kafka": kafka})
	require.NoError(t, confmap.Validate(config))
	e, err := NewFactory().CreateTraces(t.Context(), exportertest.NewNopSettings(NewFactory().Type()), config)
	require.NoError(t, err)
	require.NoError(t, e.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { assert.NoError(t, e.Shutdown(t.Context())) })
	return e
}

func TestAGatewayWritesToKafkaWithNoExtension(t *testing.T) {
	cluster := kfake.MustCluster()
	t.Cleanup(cluster.Close)
	e := startGateway(t, map[string]any{"brokers": cluster.ListenAddrs(), "create_topic::partitions": 2})
	require.NoError(t, e.ConsumeTraces(t.Context(), querytest.Spans(1, 100)))

	partitions := cluster.PartitionInfos("spaniel")
	require.Len(t, partitions, 2)
	for _, partition := range partitions {
		assert.Positive(t, partition.HighWatermark)
	}
}

func TestAGatewayStartsWhileKafkaIsDownAndItsSendersMayRetry(t *testing.T) {
	cluster := kfake.MustCluster()
	brokers := cluster.ListenAddrs()
	cluster.Close()
	err := startGateway(t, map[string]any{"brokers": brokers}).ConsumeTraces(t.Context(), querytest.Spans(1, 1))
	assert.ErrorContains(t, err, "connection refused")
	assert.False(t, consumererror.IsPermanent(err))
}

func TestTheKafkaBlockIsValidated(t *testing.T) {
	assert.NoError(t, confmap.Validate(configWith(t, nil)))
	assert.ErrorContains(t, confmap.Validate(configWith(t, map[string]any{"kafka": nil})), "kafka: brokers must")
	both := configWith(t, map[string]any{"kafka::brokers": []string{"localhost:9092"}, "storage": "spaniel_storage/other"})
	assert.ErrorContains(t, confmap.Validate(both), "only one of them")
}
