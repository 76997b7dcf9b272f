// Package head holds a partition's newest rows in memory, already in the blocks that a segment will have.
package head

import (
	"hash/maphash"
	"math"
	"strings"
	"sync"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

const (
	// streamAfter rows of one kind earn them blocks of their own. Until then they share the dataset's,
	// so that span names with an id in them do not make a block each.
	streamAfter = 32
	// rowsPerLock bounds how long a query waits for the writer.
	rowsPerLock = 128

	// denseColumns is how many columns a chunk finds by index. A place for each of the others in every
	// chunk would take memory in the product of their numbers.
	denseColumns = 1024

	// What Bytes charges for bookkeeping. A column is charged more than it takes, so that a head of 256 MiB,
	// and so a segment's footer, is full at 65,536 of them. The record that fills it may add its own names.
	columnBytes = 4096
	cellsBytes  = 192
	streamBytes = 96
	chunkBytes  = 256
)

// Head is rows in memory. One goroutine adds to it while any number take snapshots.
type Head struct {
	mu        sync.RWMutex
	blockRows int
	columns   map[string]*headColumn
	datasets  map[string]*dataset
	chunks    []*chunk
	touched   []*chunk // those with rows that are not yet visible
	nanos     *headColumn
	arrivals  *headColumn
	twins     twins
	rows      int
	bytes     int

	// By index in the batch being added.
	batchColumns []*headColumn
	batchOrigins []origin
}

type headColumn struct {
	name       string
	index      int
	dictionary *column.Interner
	cells      []*cells
	purpose    purpose
}

// purpose is what a built-in column means to the head.
type purpose uint8

const (
	plain  purpose = iota
	naming         // its value is part of what makes a stream
	spanID
	parentID
	twinNumber
)

var purposes = map[string]purpose{
	event.Name: naming, event.SpanKind: naming, event.AnnotationType: naming,
	event.SpanID: spanID, event.ParentID: parentID, event.Twin: twinNumber,
}

type dataset struct {
	name        string
	lastArrival int64
	streams     map[uint64]*stream
	shared      stream
}

// stream is the rows of a dataset that have one name and kind. They mostly have the same columns,
// so in their blocks a column is dense or absent, and often constant.
type stream struct {
	rows  int
	open  *chunk
	first int // the index of its first chunk
}

// chunk is a block that is still in arrival order.
type chunk struct {
	column.Block  // Rows counts those that snapshots see
	index, stream int
	seconds       []int64
	// Its cells by column index, while it takes rows: those below denseColumns, and the others.
	cells     []*cells
	rareCells map[int]*cells
}

// origin is an event.Origin whose values have been looked up once for all of its rows.
type origin struct {
	dataset *dataset
	codes   []uint32
}

// New makes an empty head whose blocks have at most blockRows rows.
func New(blockRows int) *Head {
	h := &Head{blockRows: min(blockRows, column.MaxBlockRows), columns: map[string]*headColumn{}, datasets: map[string]*dataset{}}
	h.nanos, h.arrivals = h.column(event.Nanos), h.column(event.Arrival)
	return h
}

// Rows is the number of rows added. Only the goroutine that adds may call it.
func (h *Head) Rows() int { return h.rows }

// Bytes estimates the memory in use. Only the goroutine that adds may call it.
func (h *Head) Bytes() int { return h.bytes }

// Add copies in a batch whose spans are each followed by their events and links. It arrived in the
// given second. A snapshot sees all of it or none.
func (h *Head) Add(batch *event.Batch, arrival int64) { h.add(batch, arrival, true) }

// AddStored copies in rows that were read from a segment, in any order.
// EndSegment must be called after the last rows of each segment.
func (h *Head) AddStored(batch *event.Batch, arrival int64) { h.add(batch, arrival, false) }

// EndSegment separates the rows of one segment from the next, whose spans may have the same ids.
func (h *Head) EndSegment() { h.twins.nextFamily() }

func (h *Head) add(batch *event.Batch, arrival int64, inFamilies bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.batchColumns = append(h.batchColumns[:0], make([]*headColumn, len(batch.Names))...)
	h.batchOrigins = append(h.batchOrigins[:0], make([]origin, len(batch.Origins))...)
	for i := range batch.Rows {
		if i%rowsPerLock == rowsPerLock-1 {
			h.mu.Unlock() // waiting readers get in between
			h.mu.Lock()
		}
		row := &batch.Rows[i]
		if inFamilies && row.Class == event.Span {
			h.twins.nextFamily()
		}
		if h.batchOrigins[row.Origin].dataset == nil {
			h.resolveOrigin(batch, row.Origin, arrival)
		}
		h.addRow(batch, row, arrival)
	}
	for _, c := range h.touched {
		c.Rows = len(c.seconds)
	}
	h.touched = h.touched[:0]
	h.rows += len(batch.Rows)
}

func (h *Head) column(name string) *headColumn {
	c := h.columns[name]
	if c == nil {
		c = &headColumn{name: strings.Clone(name), purpose: purposes[name]}
		if owner := column.DictionaryName(name); owner != name {
			c.dictionary = h.column(owner).dictionary
		} else {
			c.dictionary = column.NewInterner()
		}
		c.index = len(h.columns)
		h.columns[c.name] = c
		h.bytes += columnBytes + len(name)
	}
	return c
}

func (h *Head) batchColumn(batch *event.Batch, name uint32) *headColumn {
	if h.batchColumns[name] == nil {
		h.batchColumns[name] = h.column(batch.Names[name])
	}
	return h.batchColumns[name]
}

func (h *Head) resolveOrigin(batch *event.Batch, index uint32, arrival int64) {
	from, o := &batch.Origins[index], &h.batchOrigins[index]
	if o.dataset = h.datasets[from.Dataset]; o.dataset == nil {
		o.dataset = &dataset{name: strings.Clone(from.Dataset), streams: map[uint64]*stream{}}
		h.datasets[o.dataset.name] = o.dataset
		h.bytes += columnBytes + len(from.Dataset)
	}
	o.dataset.lastArrival = max(o.dataset.lastArrival, arrival)
	o.codes = make([]uint32, len(from.Fields))
	for i := range from.Fields {
		o.codes[i] = h.intern(h.batchColumn(batch, from.Fields[i].Name), &from.Fields[i].Value)
	}
}

func (h *Head) intern(c *headColumn, v *event.Value) uint32 {
	text, known := v.Str, c.dictionary.Len()
	if v.Kind() != event.String {
		text = v.Text()
	}
	code := c.dictionary.Intern(v.Tag, text)
	if int(code) > known {
		h.bytes += len(text)*3/2 + 32 // with the slack of doubling
	}
	return code
}

var streamSeed = maphash.MakeSeed()

// chunkFor gives the chunk that takes a row. Two streams whose hashes collide merely share blocks.
func (h *Head) chunkFor(batch *event.Batch, row *event.Row, d *dataset) *chunk {
	var key uint64
	for i := range row.Fields {
		if f := &row.Fields[i]; h.batchColumn(batch, f.Name).purpose == naming && f.Tag.Role() == event.Builtin {
			key += maphash.String(streamSeed, f.Str)
		}
	}
	s := d.streams[key]
	if s == nil {
		s = &stream{}
		d.streams[key] = s
		h.bytes += streamBytes
	}
	if s.rows++; s.rows <= min(streamAfter, h.blockRows) {
		s = &d.shared
	}
	switch {
	case s.open == nil:
		s.first = len(h.chunks)
	case len(s.open.seconds) < h.blockRows:
		return s.open
	default:
		h.bytes -= 8 * cap(s.open.cells)
		s.open.cells, s.open.rareCells = nil, nil
	}
	s.open = &chunk{Block: column.Block{Dataset: d.name, MinSecond: math.MaxInt64}, index: len(h.chunks), stream: s.first}
	h.chunks = append(h.chunks, s.open)
	h.bytes += chunkBytes
	return s.open
}

func (h *Head) addRow(batch *event.Batch, row *event.Row, arrival int64) {
	o := &h.batchOrigins[row.Origin]
	c := h.chunkFor(batch, row, o.dataset)
	at, second := len(c.seconds), int64(row.Time/1e9)
	if at == c.Rows {
		h.touched = append(h.touched, c)
	}
	c.seconds = appendCharged(h, c.seconds, second)
	c.MinSecond, c.MaxSecond = min(c.MinSecond, second), max(c.MaxSecond, second)
	nanos := event.IntValue(int64(row.Time % 1e9))
	h.put(c, at, h.nanos, &nanos, 0)

	owner := spanID // holds the id of the span that the row is or belongs to
	if row.Class == event.Annotation {
		owner = parentID
	}
	var ownerCode uint32
	var twin int64
	for i := range row.Fields {
		f := &row.Fields[i]
		switch target := h.batchColumns[f.Name]; {
		case target.purpose == owner && f.Tag.Role() == event.Builtin:
			ownerCode = h.intern(target, &f.Value)
			h.put(c, at, target, &f.Value, ownerCode)
		case target.purpose == twinNumber:
			twin = f.Int()
		default:
			h.put(c, at, target, &f.Value, 0)
		}
	}
	shared := batch.Origins[row.Origin].Fields
	for i := range shared {
		h.put(c, at, h.batchColumns[shared[i].Name], &shared[i].Value, o.codes[i])
	}
	arrived := event.IntValue(arrival) // it comes last, since a row that was stored before brings its own
	h.put(c, at, h.arrivals, &arrived, 0)
	if row.Class != event.Loose {
		if value := event.IntValue(h.twins.of(ownerCode, twin)); value.Int() != 0 {
			h.put(c, at, h.column(event.Twin), &value, 0)
		}
	}
}
