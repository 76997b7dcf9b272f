package importer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/retrypolicy"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"

	"github.com/spanieldb/spaniel/cli/client"
	"github.com/spanieldb/spaniel/cli/terminal"
)

const (
	// requestBytes is the size of a request until the server refuses one as too large. Common proxies pass no more.
	requestBytes = 1_000_000
	// maxBatchEvents is well within the Batch API's limit, however small the events are.
	maxBatchEvents = 10_000
	requestTimeout = 2 * time.Minute
	// maxFruitlessRefusals stops the search for a bad span when the server takes none at all.
	maxFruitlessRefusals = 20
)

// ErrNoOTLP stops an import that has spans or logs, and nowhere to send them.
var ErrNoOTLP = errors.New("the server is not on its usual port, so give the address of its OTLP/HTTP port with --otlp")

// send delivers parcels of one route, in as few requests as fit. Each ends up counted or reported.
func (j *job) send(ctx context.Context, parcels []parcel) {
	for len(parcels) > 0 {
		limit, n := int(j.requestBytes.Load()), 1
		size := len(parcels[0].body)
		for ; n < min(len(parcels), maxBatchEvents) && size+len(parcels[n].body) < limit; n++ {
			size += len(parcels[n].body) + len(",")
		}
		switch {
		case ctx.Err() != nil:
			j.lose(parcels, errStopped, false)
			return
		case size > limit && parcels[0].count > 1:
			j.send(ctx, parcels[0].halve())
		default:
			j.sendRequest(ctx, parcels[:n], size)
		}
		parcels = parcels[n:]
	}
}

// sendRequest halves a request that is refused for its size or for something in it, until the cause is alone.
func (j *job) sendRequest(ctx context.Context, parcels []parcel, size int) {
	reply, err := j.post(ctx, parcels)
	if err == nil {
		if err = j.settle(parcels, reply); err != nil {
			j.stop(err)
			j.lose(parcels, err, true)
		}
		return
	}
	status := client.StatusOf(err)
	// The OTLP receiver has no status of its own for this.
	tooLarge := status == http.StatusRequestEntityTooLarge || status == http.StatusBadRequest && strings.Contains(err.Error(), "body too large")
	if !tooLarge && (status != http.StatusBadRequest || parcels[0].signal == Events) {
		noReply, silent := errors.AsType[*client.NoReply](err)
		j.stop(err)
		j.lose(parcels, err, silent && noReply.Sent() || status == http.StatusOK || status >= 500 && status != http.StatusServiceUnavailable)
		return
	}
	if len(parcels) == 1 && parcels[0].count == 1 {
		if j.lose(parcels, err, false); j.refusals.Add(1) >= maxFruitlessRefusals && j.snapshot().Total() == 0 {
			j.stop(err)
		}
		return
	}
	if tooLarge {
		j.requestBytes.Store(min(j.requestBytes.Load(), int64(size/2)))
	}
	if len(parcels) == 1 {
		parcels = parcels[0].halve()
	}
	j.send(ctx, parcels[:len(parcels)/2])
	j.send(ctx, parcels[len(parcels)/2:])
}

// post tries again while the server says that it is busy. The end of ctx ends the waiting, but not a request, whose fate would be unknown.
func (j *job) post(ctx context.Context, parcels []parcel) (reply []byte, err error) {
	bodies := make([][]byte, len(parcels))
	for i, p := range parcels {
		bodies[i] = p.body
	}
	port, request := j.OTLP, client.Request{Path: "/v1/traces", ContentType: client.Protobuf}
	switch route := parcels[0].route; route.signal {
	case Events:
		port, request = j.Server, client.Request{Path: "/1/batch/" + url.PathEscape(route.dataset), Body: fmt.Appendf(nil, "[%s]", bytes.Join(bodies, []byte(",")))}
	case Logs:
		request.Path = "/v1/logs"
		fallthrough
	default:
		request.Body = bytes.Join(bodies, nil) // in protobuf, this joins their lists
	}
	if port == nil {
		return nil, ErrNoOTLP
	}
	err = errStopped
	_ = failsafe.With(j.retries()).WithContext(ctx).Run(func() error { // the last reply says more than its error does
		attempt, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		reply, err = port.Do(attempt, request)
		return err
	})
	return reply, err
}

func (j *job) retries() retrypolicy.RetryPolicy[any] {
	const firstPause, longestPause, jitter = 100 * time.Millisecond, 5 * time.Second, 0.2
	return retrypolicy.NewBuilder[any]().
		HandleIf(func(_ any, err error) bool {
			status := client.StatusOf(err)
			return j.RetryFor > 0 && (status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable)
		}).
		WithMaxRetries(-1).WithMaxDuration(j.RetryFor).WithBackoff(firstPause, longestPause).WithJitterFactor(jitter).
		WithDelayFunc(func(attempt failsafe.ExecutionAttempt[any]) time.Duration {
			const backOff = -1
			if refusal, ok := errors.AsType[*client.Refusal](attempt.LastError()); ok && refusal.RetryAfter > 0 {
				return refusal.RetryAfter
			}
			return backOff
		}).
		OnRetryScheduled(func(e failsafe.ExecutionScheduledEvent[any]) {
			j.warnOnce(fmt.Sprintf("%s Trying again for up to %v.", sentence(e.LastError()), j.RetryFor))
		}).
		Build()
}

// settle counts what a reply accepts and reports what it refuses. After an error it has done neither.
func (j *job) settle(parcels []parcel, reply []byte) error {
	if parcels[0].signal == Events {
		return j.settleEvents(parcels, reply)
	}
	response := ptraceotlp.NewExportResponse() // that for logs has the same fields
	if err := response.UnmarshalProto(reply); err != nil {
		return fmt.Errorf("the server's reply is not OTLP: %w", err)
	}
	rejected, message := int(response.PartialSuccess().RejectedSpans()), response.PartialSuccess().ErrorMessage()
	if j.accept(parcels, rejected); rejected > 0 {
		refused := spanning(parcels).problem(parcels[0].place.first, fmt.Errorf("the server refused part of a request: %s", cmp.Or(message, "it gave no reason")))
		refused.lost = terminal.Count(rejected, parcels[0].signal.noun()) + " of " + refused.lost
		j.report(refused)
	} else if message != "" {
		j.warnOnce("The server says: " + message)
	}
	return nil
}

func (j *job) settleEvents(parcels []parcel, reply []byte) error {
	var outcomes []struct {
		Status int
		Error  string
	}
	if json.Unmarshal(reply, &outcomes) != nil || len(outcomes) != len(parcels) {
		return errors.New("the server's reply does not say what became of each event")
	}
	accepted := make([]parcel, 0, len(parcels))
	for i, outcome := range outcomes {
		if outcome.Status == http.StatusAccepted {
			accepted = append(accepted, parcels[i])
		} else {
			j.lose(parcels[i:i+1], errors.New("the server refused the event: "+outcome.Error), false)
		}
	}
	j.accept(accepted, 0)
	return nil
}

func spanning(parcels []parcel) place { return parcels[0].place.through(parcels[len(parcels)-1].place) }

// lose reports parcels of one route that were not stored, or whose fate is uncertain.
func (j *job) lose(parcels []parcel, cause error, uncertain bool) {
	first, last, count := parcels[0], parcels[len(parcels)-1], 0
	for _, p := range parcels {
		count += p.count
	}
	lost := spanning(parcels).problem(first.place.first, cause)
	relation := " in "
	if first.partial || last.partial {
		relation = " of those in "
	}
	if first.signal != Events || count > 1 {
		lost.lost = terminal.Count(count, first.signal.noun()) + relation + lost.lost
	}
	lost.uncertain = uncertain
	j.report(lost)
}
