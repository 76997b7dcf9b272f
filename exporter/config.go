package exporter

import (
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/exporter/exporterhelper"

	"github.com/spanieldb/spaniel/backend"
)

// Config is the exporter's configuration. README.md explains each key.
type Config struct {
	Storage component.ID                                             `mapstructure:"storage"`
	Timeout exporterhelper.TimeoutConfig                             `mapstructure:",squash"`
	Queue   configoptional.Optional[exporterhelper.QueueBatchConfig] `mapstructure:"sending_queue"`
	Retry   configretry.BackOffConfig                                `mapstructure:"retry_on_failure"`
}

// defaultConfig answers a request only once it is durable, and leaves retrying to the sender, who then knows of a fault.
func defaultConfig() component.Config {
	queue, retry := exporterhelper.NewDefaultQueueConfig(), configretry.NewDefaultBackOffConfig()
	queue.WaitForResult, retry.Enabled = true, false
	queue.Batch = configoptional.Default(*queue.Batch.GetOrInsertDefault()) // off, whatever the feature gates say
	return &Config{
		Storage: backend.DefaultID,
		Timeout: exporterhelper.TimeoutConfig{Timeout: 30 * time.Second},
		Queue:   configoptional.Default(queue),
		Retry:   retry,
	}
}

// Validate implements xconfmap.Validator.
func (c *Config) Validate() error {
	if c.Storage.Type() != backend.DefaultID.Type() {
		return errors.New("storage must name a spaniel_storage extension")
	}
	return nil
}
