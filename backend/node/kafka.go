package node

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spanieldb/spaniel/backend/engine"
	"github.com/spanieldb/spaniel/backend/log"
	"github.com/spanieldb/spaniel/backend/log/embedded"
	"github.com/spanieldb/spaniel/backend/log/kafka"
	"github.com/spanieldb/spaniel/backend/store"
)

// kafkaJournal is the log in a topic. The node can write to it as any gateway does.
type kafkaJournal struct {
	*kafka.Writer
	topic *kafka.Topic
}

func openKafka(options kafka.Options) (_ *kafkaJournal, err error) {
	j := &kafkaJournal{}
	if j.topic, err = kafka.OpenTopic(options); err != nil {
		return nil, err
	}
	if j.Writer, err = kafka.NewWriter(options); err != nil {
		return nil, errors.Join(err, j.topic.Close())
	}
	return j, nil
}

func (j *kafkaJournal) open(_ context.Context, index int, folder string, p *store.Partition) (log.Reader, error) {
	from := p.Position()
	if _, err := os.Stat(folder); err == nil && from.Log == embeddedID {
		l, err := embedded.Open(folder, from.Offset)
		if err != nil {
			return nil, err
		}
		if unsealed := l.Behind(from.Offset); unsealed > 0 {
			err = fmt.Errorf("%s has %d records that are in no segment; start without kafka, and flush", folder, unsealed)
		}
		if err := errors.Join(err, l.Close()); err != nil {
			return nil, err
		}
		from = log.Position{} // so that going on in the topic is no loss
	}
	return j.topic.Follow(index, from), nil
}

func (j *kafkaJournal) count() (int, engine.Freshness) {
	count, knownAt, err := j.topic.Partitions()
	return count, engine.Freshness{Until: knownAt, Fault: err}
}

func (*kafkaJournal) awaitsReplay() bool { return false }

func (j *kafkaJournal) Close() error { return errors.Join(j.Writer.Close(), j.topic.Close()) }
