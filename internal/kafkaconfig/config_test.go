package kafkaconfig

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"

	"github.com/spanieldb/spaniel/backend/log/kafka"
)

// parse adds a local broker, unless the YAML has its own.
func parse(t *testing.T, yaml string) *Config {
	retrieved, err := confmap.NewRetrievedFromYAML([]byte("{" + yaml + "}"))
	require.NoError(t, err)
	keys, err := retrieved.AsConf()
	require.NoError(t, err)
	config := Default()
	if !keys.IsSet("brokers") {
		config.Brokers = []string{"localhost:9092"}
	}
	require.NoError(t, keys.Unmarshal(&config))
	return &config
}

func optionsOf(t *testing.T, yaml string) kafka.Options {
	options, err := parse(t, yaml).Options(t.Context(), nil)
	require.NoError(t, err)
	return options
}

const plain = "sasl: {mechanism: PLAIN, username: gateway, password: hunter2}"

func TestKeysBecomeOptions(t *testing.T) {
	want := kafka.Options{Brokers: []string{"localhost:9092"}, Topic: "spaniel", Group: "spaniel", MaxRecordBytes: kafka.DefaultMaxRecordBytes}
	assert.Equal(t, want, optionsOf(t, ""))
	assert.Equal(t, want, optionsOf(t, "tls: {insecure: true}"))

	want.Topic, want.Group, want.MaxRecordBytes = "a", "b", 64<<10
	want.SASL = &kafka.SASL{Mechanism: kafka.Plain, Username: "gateway", Password: "hunter2"}
	want.Create = &kafka.Creation{Partitions: 16, ReplicationFactor: 3}
	assert.Equal(t, want, optionsOf(t, "topic: a, group: b, max_record_kib: 64, create_topic: {partitions: 16}, "+plain))

	assert.Equal(t, "eu-west-1", optionsOf(t, "sasl: {mechanism: AWS_MSK_IAM, region: eu-west-1}").SASL.Region)
	assert.NotNil(t, optionsOf(t, "tls: ").TLS)
	assert.Equal(t, "kafka", optionsOf(t, "tls: {server_name_override: kafka}").TLS.ServerName)
	_, err := parse(t, "tls: {ca_file: missing.pem}").Options(t.Context(), nil)
	assert.ErrorContains(t, err, "kafka::tls: ")
}

func TestValidationNamesTheKey(t *testing.T) {
	const remote = "brokers: ['kafka.invalid:9092'], "
	for yaml, want := range map[string]string{
		"brokers: []":                                 "brokers must",
		"brokers: [kafka]":                            `brokers: "kafka" is not host:port`,
		"topic: ''":                                   "topic must",
		"topic: 'my spans'":                           "topic must",
		"group: ''":                                   "group must",
		"max_record_kib: 63":                          "max_record_kib must",
		"max_record_kib: 1000000":                     "max_record_kib must",
		"create_topic: {partitions: 0}":               "create_topic::partitions must",
		"create_topic: {replication_factor: 0}":       "create_topic::replication_factor must",
		"sasl: {mechanism: GSSAPI}":                   "sasl::mechanism must",
		"sasl: {mechanism: PLAIN, username: gateway}": "sasl::password",
		"sasl: {mechanism: AWS_MSK_IAM}":              "sasl::region",
		remote + plain:                                "tls must be on",
		remote + "tls: {insecure: true}, " + plain:    "tls must be on",
		remote + "sasl: {mechanism: AWS_MSK_IAM, region: eu-west-1}": "tls must be on",
	} {
		assert.ErrorContains(t, parse(t, yaml).Validate(), want, yaml)
	}
	for _, yaml := range []string{
		plain, "brokers: ['127.0.0.1:9092', '[::1]:9092'], " + plain, remote + "tls: {}, " + plain,
		remote + "sasl: {mechanism: SCRAM-SHA-512, username: gateway, password: hunter2}",
	} {
		assert.NoError(t, parse(t, yaml).Validate(), yaml)
	}
}

func TestThePasswordIsNotShown(t *testing.T) {
	shown := confmap.New()
	require.NoError(t, shown.Marshal(parse(t, plain)))
	assert.Contains(t, fmt.Sprint(shown.ToStringMap()), "password:[REDACTED]")
}
