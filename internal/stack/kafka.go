package stack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spanieldb/spaniel/internal/instance"
)

// kafkaProperties makes one process the only broker and controller. Its arguments are their addresses.
const kafkaProperties = `process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s
advertised.listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s
controller.listener.names=CONTROLLER
controller.quorum.voters=1@%[2]s
log.dirs=kafka
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
log.cleaner.dedupe.buffer.size=2097152
`

// Kafka is an Apache Kafka broker in KRaft mode, without authentication. It creates no topic by itself.
type Kafka struct {
	*instance.Child
	place
	port, controllerPort int
}

// StartKafka returns once the broker takes requests. It keeps its files in a folder that exists.
func StartKafka(ctx context.Context, tools Tools, folder string) (*Kafka, error) {
	k := &Kafka{place: place{tools, folder}}
	err := instance.OnFreePorts(func() error {
		if err := k.format(ctx); err != nil {
			return err
		}
		return k.Resume(ctx)
	}, &k.port, &k.controllerPort)
	if err != nil {
		return nil, err
	}
	return k, nil
}

// Address is where clients reach the broker.
func (k *Kafka) Address() string { return instance.Address(k.port) }

func (k *Kafka) propertiesFile() string { return filepath.Join(k.folder, "kafka.properties") }

func (k *Kafka) format(ctx context.Context) error {
	const clusterID = "c3BhbmllbC1zdGFjay0wMQ" // any 16 bytes in base64
	properties := fmt.Sprintf(kafkaProperties, k.Address(), instance.Address(k.controllerPort))
	if err := os.WriteFile(k.propertiesFile(), []byte(properties), 0o600); err != nil {
		return err
	}
	_, err := k.run(ctx, "kafka.tools.StorageTool", "format", "--ignore-formatted", "--cluster-id", clusterID, "--config", k.propertiesFile())
	return err
}

// Resume starts the broker again after Kill, with the same address and data.
func (k *Kafka) Resume(ctx context.Context) error {
	child, err := instance.StartChild(ctx, "Kafka", k.java(context.WithoutCancel(ctx), "kafka.Kafka", k.propertiesFile()),
		func(c *instance.Child) bool { return c.Said("Kafka Server started") })
	if err == nil {
		k.Child = child
	}
	return err
}

// DescribeGroup gives what Kafka's own kafka-consumer-groups tool prints of a group's offsets.
func (k *Kafka) DescribeGroup(ctx context.Context, group string) (string, error) {
	return k.run(ctx, "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", "--bootstrap-server", k.Address(), "--describe", "--group", group)
}

func (k *Kafka) run(ctx context.Context, class string, arguments ...string) (string, error) {
	output, err := k.java(ctx, class, arguments...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("running %s, which needs Java 17 or later: %w\n%s", class, err, output)
	}
	return string(output), nil
}

// java keeps the JVM small and quick to start, and its files in the folder.
func (k *Kafka) java(ctx context.Context, class string, arguments ...string) *exec.Cmd {
	return k.confine(exec.CommandContext(ctx, "java", append([]string{
		"-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Djava.io.tmpdir=" + k.folder, "-Djava.net.preferIPv4Stack=true",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
		"-cp", k.tools.kafkaJars(), class,
	}, arguments...)...))
}
