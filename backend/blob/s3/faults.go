package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// errStalled is a timeout, which the SDK retries.
var errStalled = fmt.Errorf("the store makes no progress: %w", os.ErrDeadlineExceeded)

// doWatched makes a request, and ends it if no byte of either body moves for a while.
func doWatched(client aws.HTTPClient, request *http.Request, stall time.Duration) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(stall, func() { cancel(errStalled) })
	end := func() {
		timer.Stop()
		cancel(nil)
	}
	if request = request.WithContext(ctx); request.Body != nil && request.Body != http.NoBody {
		request.Body = &watchedBody{request.Body, timer, stall, func() {}}
	}
	response, err := client.Do(request)
	if err != nil {
		if end(); errors.Is(context.Cause(ctx), errStalled) {
			err = errStalled
		}
		return nil, err
	}
	response.Body = &watchedBody{response.Body, timer, stall, end}
	return response, nil
}

type watchedBody struct {
	io.ReadCloser
	timer  *time.Timer
	stall  time.Duration
	closed func()
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.stall)
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	defer b.closed()
	return b.ReadCloser.Close()
}

// failuresOfOutage reads in a row, each with all its retries, show that the store is down.
const failuresOfOutage = 4

// outage fails reads at once for a pause after each that has failed while the store is down.
// A wide query then learns of it in seconds, and not a segment at a time.
type outage struct {
	pause time.Duration

	mu       sync.Mutex
	failures int
	last     error
	until    time.Time
}

func (o *outage) check() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failures >= failuresOfOutage && time.Now().Before(o.until) {
		return fmt.Errorf("not tried, since the store is down: %w", o.last)
	}
	return nil
}

func (o *outage) note(ctx context.Context, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) {
		o.failures = 0
	} else if ctx.Err() == nil {
		o.failures, o.last, o.until = o.failures+1, err, time.Now().Add(o.pause)
	}
}
