package scan

import (
	"context"
	"slices"

	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/query"
)

// RankRows is the first pass for a page of rows. It reads their keys alone, and so finds the Bar.
func RankRows(ctx context.Context, job Job, request *query.Rows) (*TopRows, Report, error) {
	return findRows(ctx, job, request, func(*ranking) {})
}

// FetchRows is the second pass. It reads the rows up to the first one's Bar, which Job.Only has unless there is none.
func FetchRows(ctx context.Context, job Job, request *query.Rows) (*TopRows, Report, error) {
	var bar *query.RowKey
	if job.Only != nil {
		r := encoding.NewReader(job.Only)
		if bar = new(request.ReadPlace(r).RowKey); r.Err() != nil {
			return nil, Report{}, r.Err()
		}
	}
	return findRows(ctx, job, request, func(s *ranking) {
		// Rows with equal keys are in order of their content, which is known only now.
		s.fetcher, s.to.key, s.from.orEqual, s.to.orEqual = &fetcher{request: request}, bar, true, true
	})
}

func findRows(ctx context.Context, job Job, request *query.Rows, prepare func(*ranking)) (*TopRows, Report, error) {
	l := newLayout(job.Plan)
	var slots []int
	for _, o := range request.Orders {
		slots = append(slots, l.slot(o.Column))
	}
	workers, sinks := make([]*ranking, job.Workers), make([]sink, job.Workers)
	for i := range workers {
		s := &ranking{top: TopRows{request: request}, from: fence{side: 1}, to: fence{side: -1}}
		s.keys.request, s.keys.slots, s.keys.nanos = request, slots, l.slot(event.Nanos)
		if request.After != nil {
			s.from.key = &request.After.RowKey
		}
		prepare(s)
		workers[i], sinks[i] = s, s
	}
	report, err := walk(ctx, job, l, sinks)
	top := &TopRows{request: request}
	for _, s := range workers {
		if err == nil {
			_ = job.Budget.Charge(s.top.held - s.bytes()) // giving back cannot fail
			err = top.Merge(&s.top, job.Budget)
		}
	}
	return top, report, err
}

// ranking is the sink that keeps the first of one worker's rows.
type ranking struct {
	top      TopRows
	keys     keyReader
	from, to fence
	fetcher  *fetcher // nil if keys are enough
	row      FoundRow // the one that is being offered
}

func (s *ranking) enter(c *cursor) {
	s.from.moveTo(s.from.key)
	s.to.moveTo(s.to.key)
	if s.fetcher != nil {
		s.fetcher.enter(c)
	}
}

func (s *ranking) bytes() int { return s.top.held + s.from.bytes() + s.to.bytes() + s.fetcher.bytes() }

func (s *ranking) take(c *cursor, rows []uint32) (err error) {
	if bar := s.top.bar; bar != nil && s.to.key != &bar.RowKey {
		s.to.moveTo(&bar.RowKey)
	}
	out := c.borrow()
	defer c.giveBack(out)
	s.keys.hasTimes = false
	for _, f := range [...]*fence{&s.to, &s.from} {
		if rows, err = s.keys.keep(c, f, rows, out); err != nil || len(rows) == 0 {
			return err
		}
	}
	if s.fetcher != nil {
		return s.fetcher.each(c, rows, &s.row, func(row uint32) error { return s.offer(c, row) })
	}
	inTurn := slices.Backward(rows) // the best first, if they are by time, so that the rest are turned away
	if s.top.request.OldestFirst {
		inTurn = slices.All(rows)
	}
	for _, row := range inTurn {
		if err := s.offer(c, row); err != nil {
			return err
		}
	}
	return nil
}

func (s *ranking) offer(c *cursor, number uint32) error {
	if err := s.keys.read(c, number, &s.row.RowKey); err != nil {
		return err
	}
	if after := s.top.request.After; !s.top.wants(&s.row.Place) || after != nil && s.top.compare(&s.row.Place, after) < 0 {
		return nil
	}
	row := s.row
	row.Copies = 1
	if err := c.meter.update(s.bytes() + c.bytes() + row.bytes()); err != nil {
		return err
	}
	s.top.add(row.detach())
	return nil
}
