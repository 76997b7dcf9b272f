// Package kafkaconfig is the kafka block of the exporter's and the extension's configuration.
package kafkaconfig

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/config/configtls"
	"go.uber.org/zap"

	"github.com/spanieldb/spaniel/backend/log/kafka"
)

// Config names a topic and says how to reach it. docs/kafka.md explains each key.
type Config struct {
	Brokers      []string                                        `mapstructure:"brokers"`
	Topic        string                                          `mapstructure:"topic"`
	Group        string                                          `mapstructure:"group"`
	TLS          configoptional.Optional[configtls.ClientConfig] `mapstructure:"tls"`
	SASL         configoptional.Optional[SASL]                   `mapstructure:"sasl"`
	CreateTopic  configoptional.Optional[CreateTopic]            `mapstructure:"create_topic"`
	MaxRecordKiB int32                                           `mapstructure:"max_record_kib"`
}

// SASL is how to sign in.
type SASL struct {
	Mechanism string              `mapstructure:"mechanism"`
	Username  string              `mapstructure:"username"`
	Password  configopaque.String `mapstructure:"password"`
	Region    string              `mapstructure:"region"`
}

// CreateTopic is the shape that the topic is given if it does not exist.
type CreateTopic struct {
	Partitions        int32 `mapstructure:"partitions"`
	ReplicationFactor int16 `mapstructure:"replication_factor"`
}

// Default lacks only the brokers. TLS, SASL and topic creation are off until their keys are given.
func Default() Config {
	return Config{
		Topic: "spaniel", Group: "spaniel", MaxRecordKiB: kafka.DefaultMaxRecordBytes >> 10,
		TLS:         configoptional.Default(configtls.NewDefaultClientConfig()),
		SASL:        configoptional.Default(SASL{}),
		CreateTopic: configoptional.Default(CreateTopic{Partitions: 4, ReplicationFactor: 3}),
	}
}

// Validate implements xconfmap.Validator. It reads no certificate.
func (c *Config) Validate() error {
	if c.Group == "" {
		return errors.New("group must not be empty")
	}
	options := c.withoutTLS()
	if c.usesTLS() {
		options.TLS = &tls.Config{}
	}
	return options.Validate()
}

// Options loads the certificates.
func (c *Config) Options(ctx context.Context, logger *zap.Logger) (options kafka.Options, err error) {
	options = c.withoutTLS()
	options.Logger = logger
	if c.usesTLS() {
		if options.TLS, err = c.TLS.Get().LoadTLSConfig(ctx); err != nil {
			return kafka.Options{}, fmt.Errorf("kafka::tls: %w", err)
		}
	}
	return options, nil
}

func (c *Config) usesTLS() bool { return c.TLS.HasValue() && !c.TLS.Get().Insecure }

func (c *Config) withoutTLS() kafka.Options {
	options := kafka.Options{Brokers: c.Brokers, Topic: c.Topic, Group: c.Group, MaxRecordBytes: int(c.MaxRecordKiB) << 10}
	if s := c.SASL.Get(); s != nil {
		options.SASL = &kafka.SASL{Mechanism: s.Mechanism, Username: s.Username, Password: string(s.Password), Region: s.Region}
	}
	if create := c.CreateTopic.Get(); create != nil {
		options.Create = new(kafka.Creation(*create))
	}
	return options
}
