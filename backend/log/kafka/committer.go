package kafka

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/IBM/sarama"

	"github.com/spanieldb/spaniel/backend/log"
)

// flushTimeout is how long closing waits for offsets that only lag tools read.
const flushTimeout = time.Second

type offsets map[int32]log.Offset // by partition

// committer keeps the group's offsets up to date for lag tools. Nothing here reads them back.
type committer struct {
	*watcher
	pending     latest[offsets] // replaced, never changed in place
	coordinator string
}

func (c *committer) add(partition int32, offset log.Offset) {
	if c.Group != "" {
		c.change(func(pending offsets) { pending[partition] = offset })
	}
}

// forget keeps the offsets that have been added since those that are committed.
func (c *committer) forget(committed offsets) {
	c.change(func(pending offsets) {
		for partition, offset := range committed {
			if pending[partition] == offset {
				delete(pending, partition)
			}
		}
	})
}

func (c *committer) change(edit func(offsets)) {
	c.pending.update(func(pending *offsets) {
		edited := offsets{}
		maps.Copy(edited, *pending)
		edit(edited)
		*pending = edited
	})
}

// flush waits a moment for what is pending, unless Kafka is known to be out of reach.
func (c *committer) flush(ctx context.Context) {
	if p, _ := c.polls.get(); p.err == nil {
		ctx, cancel := context.WithTimeout(ctx, flushTimeout)
		defer cancel()
		_, _ = c.pending.await(ctx, func(pending offsets) bool { return len(pending) == 0 })
	}
}

func (c *committer) run(ctx context.Context) {
	link := newLink(ctx, c.Options)
	defer link.close()
	tries := retries{what: "Committing the Kafka group's offsets", logger: c.Logger}
	for {
		pending, _ := c.pending.await(ctx, func(pending offsets) bool { return len(pending) > 0 })
		p, _ := c.after(ctx, time.Time{})
		err := p.err
		if err == nil && ctx.Err() == nil {
			err = c.commit(link, p.layout, pending)
		}
		if ctx.Err() != nil {
			return
		}
		if tries.note(err); err == nil {
			c.forget(pending)
		} else {
			c.coordinator = ""
		}
		sleep(ctx, backoff(tries.failures))
	}
}

func (c *committer) commit(link *link, current layout, pending offsets) error {
	if c.coordinator == "" {
		if err := link.use(current.source, c.findCoordinator); err != nil {
			return err
		}
	}
	request := sarama.NewOffsetCommitRequest(link.config, c.Group)
	for partition, offset := range pending {
		if int(partition) < len(current.leaders) {
			request.AddBlockWithLeaderEpoch(c.Topic, partition, int64(offset), -1, 0, "")
		}
	}
	return link.use(c.coordinator, func(b *sarama.Broker) error {
		reply, err := b.CommitOffset(request)
		if err != nil {
			return err
		}
		for _, code := range reply.Errors[c.Topic] {
			if err := refusal(code); err != nil {
				return fmt.Errorf("group %q: %w", c.Group, err)
			}
		}
		return nil
	})
}

func (c *committer) findCoordinator(b *sarama.Broker) error {
	reply, err := b.FindCoordinator(&sarama.FindCoordinatorRequest{Version: 2, CoordinatorKey: c.Group, CoordinatorType: sarama.CoordinatorGroup})
	if err != nil {
		return err
	} else if err := refusal(reply.Err); err != nil {
		return fmt.Errorf("group %q: %w", c.Group, err)
	}
	c.coordinator = reply.Coordinator.Addr()
	return nil
}
