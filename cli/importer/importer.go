// Package importer streams files of OTLP JSON, Jaeger JSON and plain events to a server.
// Whatever is in a file ends up either counted as imported or named in a message.
package importer

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/spanieldb/spaniel/cli/client"
	"github.com/spanieldb/spaniel/cli/terminal"
)

const (
	// batchBytes is how much JSON a worker takes at once. It usually fits one request.
	batchBytes = 1536 << 10
	// workingBytes bounds the JSON that the workers have between them.
	workingBytes = 48 << 20
	// maxWarnings bounds the different warnings, which a file can make without end.
	maxWarnings = 20
)

var (
	errStopped = errors.New("the import has stopped")
	// ErrInterrupted is the result of an import whose context ended.
	ErrInterrupted = errors.New("the import was interrupted")
)

// Options says where the data goes.
type Options struct {
	// Server takes plain events, and OTLP, which may be nil, takes the rest.
	Server, OTLP *client.Client
	// Dataset, if set, is that of all plain events.
	Dataset string
	// TimeFields are the fields in which to look for an event's time, in order.
	TimeFields []string
	// RetryFor is how long one request is tried while the server is busy.
	RetryFor time.Duration
	// Say is given each problem and warning, and Progress the stored bytes that have been read. They are called concurrently.
	Say      func(message string)
	Progress func(bytes int64, imported Counts)
}

// Counts has a number for each Signal.
type Counts [signals]int

// Total is their sum.
func (c Counts) Total() int { return c[Spans] + c[Logs] + c[Events] }

func (c Counts) String() string {
	var parts []string
	for signal, count := range c {
		if count > 0 {
			parts = append(parts, terminal.Count(count, Signal(signal).noun()))
		}
	}
	if len(parts) < 2 {
		return append(parts, "nothing")[0]
	}
	return strings.Join(parts[:len(parts)-1], ", ") + " and " + parts[len(parts)-1]
}

// Result is what an import did.
type Result struct {
	// Imported is what the server acknowledged, and Untimed those of them that had no time.
	Imported, Untimed Counts
	// Times covers their rows, but for those at time 0.
	Times TimeRange
	// Datasets are those that plain events went to, in order.
	Datasets []string
	// Problems is the number of messages that named something as not imported.
	Problems int
	// Stopped is why the import ended early, if it did.
	Stopped error
}

// job is an import that is running.
type job struct {
	Options
	halt                              context.CancelCauseFunc
	bytesRead, requestBytes, refusals atomic.Int64
	workers                           errgroup.Group
	memory                            *semaphore.Weighted

	mu               sync.Mutex
	result           Result
	datasets, warned map[string]bool
}

// Run imports the files. It goes on past a fault in one, and stops at a fault of the server.
func Run(ctx context.Context, files []File, options Options) Result {
	j := &job{Options: options, memory: semaphore.NewWeighted(workingBytes), datasets: map[string]bool{}, warned: map[string]bool{}}
	j.requestBytes.Store(requestBytes)
	j.workers.SetLimit(runtime.GOMAXPROCS(0) + 2) // some are waiting for the server
	running, halt := context.WithCancelCause(context.WithoutCancel(ctx))
	j.halt = halt
	defer halt(nil)
	defer context.AfterFunc(ctx, func() { j.stop(ErrInterrupted) })()
	for _, file := range files {
		if running.Err() != nil {
			j.report(problem{file: file.Name, cause: errStopped, lost: "the whole file"})
		} else {
			j.importFile(running, file)
		}
	}
	_ = j.workers.Wait() // they report their own faults
	j.mu.Lock()
	defer j.mu.Unlock()
	j.result.Datasets = slices.Sorted(maps.Keys(j.datasets))
	return j.result
}

func (j *job) importFile(ctx context.Context, file File) {
	var batch []record
	size, empty := 0, true
	dispatch := func() {
		records, weight := batch, int64(min(size, workingBytes))
		batch, size = nil, 0
		_ = j.memory.Acquire(context.WithoutCancel(ctx), weight) // which cannot fail
		j.workers.Go(func() error {
			defer j.memory.Release(weight)
			j.importRecords(ctx, file, records)
			return nil
		})
	}
	text := file.text(ctx, &j.bytesRead)
	defer text.Close()
	read(file.Name, text, func(r record) {
		const overhead = 256 // of a record and its parcel, which is most of a tiny event
		if batch, size, empty = append(batch, r), size+r.bytes+overhead, false; size >= batchBytes {
			dispatch()
		}
	}, func(p problem) {
		empty = false
		j.report(p)
	})
	if dispatch(); empty {
		j.Say(file.Name + ": the file has no spans, logs or events.")
	}
}

func (j *job) importRecords(ctx context.Context, file File, records []record) {
	c := converter{&j.Options, file.Dataset, func(message string) { j.warnOnce(file.Name + ": " + message + ".") }}
	var routes []route
	byRoute := map[route][]parcel{}
	for i, r := range records {
		parcels, fault := c.convert(r)
		if records[i].items = nil; fault != nil {
			j.report(*fault)
		}
		for _, p := range parcels {
			if byRoute[p.route] = append(byRoute[p.route], p); len(byRoute[p.route]) == 1 {
				routes = append(routes, p.route)
			}
		}
	}
	for _, route := range routes {
		j.send(ctx, byRoute[route])
	}
}

// accept counts parcels of one route as imported, but for some of their items.
func (j *job) accept(parcels []parcel, rejected int) {
	now := pcommon.NewTimestampFromTime(time.Now())
	j.mu.Lock()
	for _, p := range parcels {
		lost := min(max(rejected, 0), p.count)
		rejected -= lost
		j.result.Imported[p.signal] += p.count - lost
		j.result.Untimed[p.signal] += p.untimed
		if j.result.Times.merge(p.times); p.signal == Events {
			if j.datasets[p.dataset] = true; p.untimed > 0 { // the server gave it the time of its arrival
				const slack = pcommon.Timestamp(time.Minute) // for the request, and for the server's clock
				j.result.Times.merge(TimeRange{now - slack, now + slack})
			}
		}
	}
	j.mu.Unlock()
	j.Progress(j.bytesRead.Load(), j.snapshot())
}

func (j *job) snapshot() Counts {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.result.Imported
}

func (j *job) report(p problem) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.result.Problems++
	j.Say(p.String())
}

func (j *job) warnOnce(message string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.warned[message] && len(j.warned) < maxWarnings {
		j.warned[message] = true
		j.Say(message)
	}
}

// stop ends the reading and sending, and keeps the first cause.
func (j *job) stop(cause error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.result.Stopped == nil {
		j.result.Stopped = cause
	}
	j.halt(errStopped)
}
