package scan

import (
	"cmp"
	"context"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// place is where a span, or one of its events or links, is stored.
type place struct {
	// family is the same for a span and its events and links: at first the hash of its id, and once arranged its own place.
	family     uint64
	input      uint32
	row        uint32 // counted through the blocks of the input
	twin       uint32
	rank       uint16
	annotation bool
}

const placeBytes = int(unsafe.Sizeof(place{}))

func (p place) position() uint64 { return uint64(p.input)<<32 | uint64(p.row) }

func compareFamilies(a, b place) int {
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.family, b.family))
}

func compareTwins(a, b place) int {
	return cmp.Or(compareFamilies(a, b), cmp.Compare(a.input, b.input), cmp.Compare(a.twin, b.twin))
}

// Locate finds where the rows of a lookup are, and gives a Pager that reads them. It keeps 24 bytes a row.
func Locate(ctx context.Context, job Job, lookup Lookup) (*Pager, Report, error) {
	locators, sinks := make([]*locating, job.Workers), make([]sink, job.Workers)
	for i := range sinks {
		locators[i] = &locating{ranks: lookup.Ranks}
		sinks[i] = locators[i]
	}
	report, err := lookup.walk(ctx, job, sinks)
	if err != nil {
		return nil, report, err
	}
	var lists [][]place
	count, held := 0, 0
	for _, l := range locators {
		lists, count, held = append(lists, l.found...), count+l.count, held+l.bytes()
	}
	if err := job.Budget.Charge(count * placeBytes); err != nil {
		return nil, report, err
	}
	places := slices.Concat(lists...)
	_ = job.Budget.Charge(-held) // giving back cannot fail
	arrange(places)
	return newPager(job, lookup, places), report, nil
}

// arrange puts the rows of each family together, and the families of a trace in the order in which their spans are stored,
// so that a page reads few blocks. An event that was sent apart from its span joins the first span with that id.
func arrange(places []place) {
	slices.SortFunc(places, compareTwins)
	for rest := places; len(rest) > 0; {
		sameID := rest[:runEnd(rest, 1, compareFamilies)]
		rest = rest[len(sameID):]
		for first := spanAmong(sameID, sameID[0]); len(sameID) > 0; {
			family := sameID[:runEnd(sameID, 1, compareTwins)]
			span := spanAmong(family, first)
			for i := range family {
				family[i].family = span.position()
			}
			sameID = sameID[len(family):]
		}
	}
	slices.SortFunc(places, compareFamilies)
}

func spanAmong(places []place, otherwise place) place {
	if i := slices.IndexFunc(places, func(p place) bool { return !p.annotation }); i >= 0 {
		return places[i]
	}
	return otherwise
}

// runEnd is the least count of places, from n on, that does not part two equal ones.
func runEnd(places []place, n int, compare func(a, b place) int) int {
	for n < len(places) && compare(places[n-1], places[n]) == 0 {
		n++
	}
	return min(n, len(places))
}

// blockStarts gives the number of each block's first row, and then the number of rows.
func blockStarts(blocks []column.Block) []uint32 {
	starts := make([]uint32, len(blocks)+1)
	for i, block := range blocks {
		starts[i+1] = starts[i] + uint32(block.Rows)
	}
	return starts
}

var familyColumns = []string{event.TraceID, event.SpanID, event.ParentID, event.Duration, event.Ordinal, event.Twin}

// locating is the sink that notes the places of one worker's rows.
type locating struct {
	ranks  map[string]int
	reader *column.RowReader
	input  int
	starts []uint32
	found  [][]place
	count  int
}

func (s *locating) enter(c *cursor) {
	s.reader, s.input, s.starts = column.NewRowReader(c.Source), c.Source.(*soughtSource).index, blockStarts(c.blocks)
	s.reader.Hold, s.reader.Only = c.meter.expect, familyColumns
}

func (s *locating) bytes() int { return s.count * placeBytes }

func (s *locating) take(c *cursor, rows []uint32) error {
	for len(rows) > 0 {
		batch, err := s.reader.Read(c.block, rows)
		if err != nil {
			return err
		}
		places := make([]place, 0, len(batch.Rows))
		for i, row := range batch.Rows {
			if p, ok := s.placeOf(row, batch.Names); ok {
				p.input, p.row = uint32(s.input), s.starts[c.block]+rows[i]
				places = append(places, p)
			}
		}
		s.found, s.count, rows = append(s.found, places), s.count+cap(places), rows[len(batch.Rows):]
	}
	return nil
}

// placeOf gives a row its trace and family, if it is part of a span.
func (s *locating) placeOf(row event.Row, names []string) (_ place, ok bool) {
	annotation, familyID := row.Class == event.Annotation, event.SpanID
	if annotation {
		familyID = event.ParentID
	}
	var rank int
	var id string
	var twin uint64
	for _, f := range row.Fields {
		if f.Tag.Role() != event.Builtin {
			continue
		}
		switch names[f.Name] {
		case event.TraceID:
			rank, ok = s.ranks[f.Str]
		case familyID:
			id = f.Str
		case event.Twin:
			twin = f.Bits
		}
	}
	return place{family: xxh3.HashString(id), twin: uint32(twin), rank: uint16(rank), annotation: annotation}, ok && row.Class != event.Loose
}
