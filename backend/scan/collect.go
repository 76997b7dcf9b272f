package scan

import (
	"context"
	"strings"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// Collect gives the rows that the job's plan selects, whole. Rows of one input are in one list of batches,
// since event.Twin holds only within a source.
func Collect(ctx context.Context, job Job) ([][]*event.Batch, Report, error) {
	collectors, sinks := make([]*collecting, job.Workers), make([]sink, job.Workers)
	for i := range sinks {
		collectors[i] = &collecting{found: map[*boundSource][]*event.Batch{}, texts: map[string]string{}}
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
	meter  *meter
	found  map[*boundSource][]*event.Batch
	// texts has one copy of each string in the rows, which would otherwise keep whole dictionaries alive.
	texts map[string]string
	held  int
}

func (s *collecting) enter(c *cursor) {
	s.reader, s.meter = column.NewRowReader(c.Source), c.meter
	s.reader.Hold = s.hold
}

func (s *collecting) hold(bytes int) error {
	s.held += bytes
	return s.meter.expect(bytes)
}

func (s *collecting) bytes() int {
	if s.reader == nil {
		return 0
	}
	return s.held + s.reader.Bytes()
}

func (s *collecting) take(c *cursor, rows []uint32) error {
	for len(rows) > 0 {
		batch, err := s.reader.Read(c.block, rows)
		if err == nil {
			err = s.copyTexts(batch.Origins[0].Fields)
		}
		for i := 0; err == nil && i < len(batch.Rows); i++ {
			err = s.copyTexts(batch.Rows[i].Fields)
		}
		if err != nil {
			return err
		}
		s.found[c.boundSource], rows = append(s.found[c.boundSource], batch), rows[len(batch.Rows):]
	}
	return nil
}

func (s *collecting) copyTexts(fields []event.Field) error {
	const entryBytes = 64
	for i := range fields {
		text, known := s.texts[fields[i].Str]
		if !known {
			if err := s.hold(entryBytes + len(fields[i].Str)); err != nil {
				return err
			}
			text = strings.Clone(fields[i].Str)
			s.texts[text] = text
		}
		fields[i].Str = text
	}
	return nil
}
