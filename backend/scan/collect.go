package scan

import (
	"context"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// Collect gives the rows that the job's plan selects, whole. Rows of one input are in one list of batches,
// since event.Twin holds only within a source.
func Collect(ctx context.Context, job Job) ([][]*event.Batch, Report, error) {
	collectors, sinks := make([]*collecting, job.Workers), make([]sink, job.Workers)
	for i := range sinks {
		collectors[i] = &collecting{found: map[*boundSource][]*event.Batch{}}
		sinks[i] = collectors[i]
	}
	report, err := walk(ctx, job, newLayout(job.Plan), sinks)
	var bySource [][]*event.Batch
	indexOf := map[*boundSource]int{}
	for _, c := range collectors {
		for source, batches := range c.found {
			if _, ok := indexOf[source]; !ok {
				indexOf[source], bySource = len(bySource), append(bySource, nil)
			}
			bySource[indexOf[source]] = append(bySource[indexOf[source]], batches...)
		}
	}
	return bySource, report, err
}

// collecting is the sink that reads one worker's rows whole.
type collecting struct {
	reader *column.RowReader
	found  map[*boundSource][]*event.Batch
	held   int
}

func (s *collecting) enter(c *cursor) { s.reader = column.NewRowReader(c.Source) }

func (s *collecting) bytes() int { return s.held }

func (s *collecting) take(c *cursor, rows []uint32) error {
	batch, err := s.reader.Read(c.block, rows)
	if err != nil {
		return err
	}
	for i := range batch.Rows {
		s.held += batch.Size(batch.Rows[i].Fields)
	}
	s.found[c.boundSource] = append(s.found[c.boundSource], batch)
	return nil
}
