package kafka

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/IBM/sarama"
)

// A broker that is cut off from its cluster goes on answering with what it last knew. So none is asked for long.
const pollsPerBroker = 20

// watcher polls for the topic's layout, and creates the topic if it may.
type watcher struct {
	Options
	polls latest[poll]
	hurry chan struct{}
	link  *link // belongs to the goroutine that polls
}

// poll is the outcome of the last poll, with the layout from the last one that succeeded.
type poll struct {
	layout
	began time.Time
	err   error
}

func newWatcher(options Options) *watcher {
	return &watcher{Options: options, hurry: make(chan struct{}, 1)}
}

// after waits for a poll that began after a moment.
func (w *watcher) after(ctx context.Context, moment time.Time) (poll, error) {
	return w.polls.await(ctx, func(p poll) bool { return p.began.After(moment) })
}

// pollSoon cuts the wait for the next poll short.
func (w *watcher) pollSoon() { wake(w.hurry) }

// fault names the topic in an error.
func (w *watcher) fault(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("kafka topic %q: %w", w.Topic, err)
}

func (w *watcher) run(ctx context.Context) {
	w.link = newLink(ctx, w.Options)
	defer w.link.close()
	tries := retries{what: "Looking up the Kafka topic", logger: w.Logger}
	for count := 1; ; count++ {
		last, _ := w.polls.get()
		if count%pollsPerBroker == 0 {
			last.source = ""
		}
		began := time.Now()
		found, err := w.find(ctx, last.layout)
		if ctx.Err() != nil {
			return
		} else if err != nil {
			found = last.layout
		}
		tries.note(err)
		w.polls.update(func(p *poll) { *p = poll{layout: found, began: began, err: err} })
		select {
		case <-time.After(max(w.MetadataInterval, backoff(tries.failures))):
		case <-w.hurry:
		case <-ctx.Done():
		}
	}
}

func (w *watcher) find(ctx context.Context, last layout) (layout, error) {
	found, err := w.askAround(last)
	if !errors.Is(err, errNoTopic) || w.Create == nil {
		return found, err
	}
	if err := w.link.use(found.controller, func(b *sarama.Broker) error { return createTopic(b, w.Options) }); err != nil {
		return found, err
	}
	// Brokers hear of a new topic a little later.
	for failures := 0; failures < 7 && errors.Is(err, errNoTopic); failures++ {
		sleep(ctx, backoff(failures))
		found, err = w.askAround(last)
	}
	return found, err
}

// askAround gives the first layout that does not lag the last. Failing that it gives the most telling answer:
// a layout that lags, then that there is no topic, then the first error.
func (w *watcher) askAround(last layout) (best layout, bestErr error) {
	for i, address := range w.candidates(last) {
		var found layout
		err := w.link.use(address, func(b *sarama.Broker) (err error) {
			found, err = describe(b, w.Topic)
			return err
		})
		if err == nil && !found.lags(last) {
			return found, nil
		}
		if i == 0 || err == nil || bestErr != nil && errors.Is(err, errNoTopic) {
			best, bestErr = found, err
		}
	}
	return best, bestErr
}

// candidates has the broker that answered last, then the others of the cluster, then the configured ones, which may be gone.
func (w *watcher) candidates(last layout) []string {
	var addresses []string
	for _, group := range [][]string{{last.source}, last.brokers, w.Brokers} {
		for _, i := range rand.Perm(len(group)) {
			if group[i] != "" && !slices.Contains(addresses, group[i]) {
				addresses = append(addresses, group[i])
			}
		}
	}
	return addresses
}
