package otlp

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/sync/errgroup"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/log"
	"github.com/spanieldb/spaniel/backend/record"
	"github.com/spanieldb/spaniel/backend/turns"
)

// Producer flattens requests and appends them to a log. It is safe for concurrent use.
type Producer struct {
	log      log.Writer
	now      func() time.Time
	turn     atomic.Uint32
	encoders sync.Pool
}

// spansPerTurn take about half a millisecond.
const spansPerTurn = 256

// encoder is the memory that one request uses.
type encoder struct {
	flattener *Flattener
	writers   []*record.Writer // by partition
}

// NewProducer makes a Producer that takes the time of arrival from now.
func NewProducer(to log.Writer, now func() time.Time) *Producer {
	return &Producer{log: to, now: now, encoders: sync.Pool{New: func() any {
		return &encoder{flattener: NewFlattener(to.MaxRecordBytes() - record.Overhead)}
	}}}
}

// Traces returns nil once every span is durable. After an error some may be, and all may be sent again.
func (p *Producer) Traces(ctx context.Context, traces ptrace.Traces) (Stats, error) {
	return p.produce(ctx, func(f *Flattener, emit Emit) Stats { return f.Traces(traces, emit) })
}

// Logs returns nil once every log record is durable. After an error some may be.
func (p *Producer) Logs(ctx context.Context, logs plog.Logs) (Stats, error) {
	return p.produce(ctx, func(f *Flattener, emit Emit) Stats { return f.Logs(logs, emit) })
}

func (p *Producer) produce(ctx context.Context, flatten func(*Flattener, Emit) Stats) (Stats, error) {
	partitions, err := p.log.Partitions(ctx)
	if err != nil {
		return Stats{}, err
	}
	e, arrival := p.encoders.Get().(*encoder), p.now()
	for len(e.writers) < partitions {
		e.writers = append(e.writers, record.NewWriter(p.log.MaxRecordBytes()))
	}
	// A trace stays in one partition. For rows without one, partitions take turns by request.
	turn, added, appends := int(p.turn.Add(1))%partitions, 0, 0
	stats := flatten(e.flattener, func(batch *event.Batch, traceID string) {
		partition := turn
		if traceID != "" && partitions > 1 {
			partition = record.Partition(traceID, partitions)
		}
		e.writers[partition].Add(batch, arrival)
		if added++; added%spansPerTurn == 0 {
			turns.Offer()
		}
	})
	var others errgroup.Group
	last := func() error { return nil } // it needs no goroutine of its own
	for partition, w := range e.writers {
		if records := w.Finish(arrival); len(records) > 0 {
			if appends++; appends > 1 {
				others.Go(last)
			}
			last = func() error { return p.log.Append(ctx, partition, records) }
		}
	}
	p.encoders.Put(e)
	return stats, cmp.Or(last(), others.Wait())
}
