package kafka

import (
	"errors"
	"time"

	"github.com/IBM/sarama"
)

var (
	errNoTopic   = errors.New("the topic does not exist: create it, or set create_topic")
	errNoTopicID = errors.New("the cluster gives no topic ids, without which a re-created topic would go unnoticed: Kafka 2.8 or newer is needed")
)

// layout is what one broker said of the cluster and the topic.
type layout struct {
	source     string
	askedAt    time.Time
	brokers    []string
	controller string
	topicID    string
	leaders    []leader // by partition
}

// leader has no address while its partition is offline.
type leader struct {
	address string
	epoch   int32
}

// describe asks a broker for the layout. With errNoTopic it still gives the brokers.
func describe(broker *sarama.Broker, name string) (layout, error) {
	l := layout{source: broker.Addr(), askedAt: time.Now()}
	reply, err := broker.GetMetadata(sarama.NewMetadataRequest(protocol, []string{name}))
	if err != nil {
		return l, err
	} else if len(reply.Topics) != 1 {
		return l, sarama.ErrIncompleteResponse
	}
	addresses := map[int32]string{}
	for _, b := range reply.Brokers {
		addresses[b.ID()] = b.Addr()
		l.brokers = append(l.brokers, b.Addr())
	}
	l.controller = addresses[reply.ControllerID]

	topic := reply.Topics[0]
	switch {
	case topic.Err == sarama.ErrUnknownTopicOrPartition:
		return l, errNoTopic
	case topic.Err != sarama.ErrNoError:
		return l, topic.Err
	case topic.Uuid == sarama.Uuid{}:
		return l, errNoTopicID
	case len(topic.Partitions) == 0:
		return l, sarama.ErrIncompleteResponse
	}
	l.topicID, l.leaders = topic.Uuid.String(), make([]leader, len(topic.Partitions))
	for _, p := range topic.Partitions {
		if p.ID < 0 || int(p.ID) >= len(l.leaders) {
			return l, sarama.ErrIncompleteResponse
		}
		l.leaders[p.ID] = leader{address: addresses[p.Leader], epoch: p.LeaderEpoch}
	}
	return l, nil
}

// lags reports whether l is from a broker that has yet to hear of something in other.
func (l layout) lags(other layout) bool {
	if l.topicID != other.topicID {
		return false
	}
	for partition, known := range other.leaders {
		if partition >= len(l.leaders) || l.leaders[partition].epoch < known.epoch {
			return true
		}
	}
	return false
}
