package scan

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

const (
	// MaxExamples is the most trace ids that a group is given.
	MaxExamples = 3
	// maxExampleBytes leaves out a value that is too long to be an id.
	maxExampleBytes = 128
)

var errEnough = errors.New("every group has its examples")

// Examples gives, for each of some groups of totals, the ids of up to MaxExamples traces that have a row
// in it. It takes the first that it meets, and stops once no group can have more.
func Examples(ctx context.Context, job Job, totals *Partial, groups []Group) ([][]string, Report, error) {
	var numbers []Group
	job.Only, numbers = totals.Select(groups)
	l := newLayout(job.Plan)
	var breakdowns []int
	for _, name := range job.Plan.Breakdowns {
		breakdowns = append(breakdowns, l.slot(name))
	}
	found, sinks := &examples{}, make([]sink, job.Workers)
	for i := range sinks {
		p, err := NewPartial(job)
		if err != nil {
			return nil, Report{}, err
		}
		sinks[i] = &exemplifying{examples: found, grouper: newGrouper(p.groups, breakdowns), slot: l.slot(event.TraceID), met: make([][MaxExamples]uint32, p.groups.count())}
		found.ids, found.wanted = make([][]string, p.groups.count()), make([]atomic.Int32, p.groups.count())
	}
	for i, group := range groups {
		wanted := min(totals.Rows(group, 0), MaxExamples)
		found.wanted[numbers[i]].Store(int32(wanted))
		found.left += int(wanted)
	}
	report, err := found.search(ctx, job, l, sinks)
	ids := make([][]string, len(groups))
	for i, number := range numbers {
		ids[i] = found.ids[number]
	}
	return ids, report, err
}

// examples is what all workers have found.
type examples struct {
	wanted []atomic.Int32 // by group, how many more ids it may take
	stop   context.CancelCauseFunc

	mu   sync.Mutex
	ids  [][]string // by group
	left int        // the sum of wanted
}

func (e *examples) search(ctx context.Context, job Job, l *layout, sinks []sink) (Report, error) {
	if err := job.Budget.Charge(e.left * maxExampleBytes); err != nil || e.left == 0 {
		return Report{}, err
	}
	ctx, e.stop = context.WithCancelCause(ctx)
	defer e.stop(nil)
	report, err := walk(ctx, job, l, sinks)
	if errors.Is(err, errEnough) {
		return Report{RowsRead: report.RowsRead}, nil // what has failed was not needed
	}
	return report, err
}

func (e *examples) add(group Group, id string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.wanted[group].Load() == 0 || slices.Contains(e.ids[group], id) {
		return
	}
	e.ids[group] = append(e.ids[group], strings.Clone(id))
	e.wanted[group].Add(-1)
	if e.left--; e.left == 0 {
		e.stop(errEnough)
	}
}

// exemplifying is the sink that offers one worker's trace ids to their groups.
type exemplifying struct {
	*examples
	grouper grouper
	slot    int
	// met has, by group, the last codes of this source that were offered, so that a long trace is looked up once.
	met    [][MaxExamples]uint32
	groups rowBuffer
}

func (s *exemplifying) enter(c *cursor) {
	s.grouper.enter(c)
	clear(s.met)
}

func (s *exemplifying) bytes() int {
	return s.grouper.bytes() + s.grouper.groups.bytes() + 4*(MaxExamples*len(s.met)+len(s.groups))
}

func (s *exemplifying) take(c *cursor, rows []uint32) error {
	if form := c.summary(s.slot).Form; form == column.Absent || form == column.Numbers {
		return nil
	}
	each, one, err := s.grouper.find(c, rows, &s.groups)
	if err != nil || each == nil && s.wanted[one].Load() == 0 {
		return err
	} else if each == nil {
		each = fill(s.groups[:len(rows)], one)
	}
	var ids *column.Vector // read only if some row's group wants one
	for i, group := range each {
		if s.wanted[group].Load() == 0 {
			continue
		}
		if ids == nil {
			if ids, err = c.vector(s.slot); err != nil {
				return err
			}
		}
		if code := ids.Code(rows[i]); code != 0 && !slices.Contains(s.met[group][:], code) {
			if err := s.offer(c, group, code); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *exemplifying) offer(c *cursor, group Group, code uint32) error {
	met := &s.met[group]
	copy(met[1:], met[:])
	met[0] = code
	id, err := c.columns[s.slot].Dictionary.Value(code)
	if text := id.Text(); err == nil && text != "" && len(text) <= maxExampleBytes {
		s.add(group, text)
	}
	return err
}
