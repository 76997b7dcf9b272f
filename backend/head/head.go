// Package head holds a partition's newest rows in memory, already in the blocks that a segment will have.
package head

import (
	"math"
	"strings"
	"sync"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/record"
	"github.com/spanieldb/spaniel/backend/turns"
)

const (
	// Rows of one kind earn blocks of their own once there are streamAfter of them, and they are one in streamShare
	// of all. Until then they share the dataset's, so that rare names, and those with an id in them, make no tiny blocks.
	streamAfter, streamShare = 32, 1024
	// stepsPerLock, each of a row or a string, bounds how long a query waits for the writer.
	stepsPerLock = 128
	// stepsPerTurn bounds how long a query waits for the writer's core.
	stepsPerTurn = 1024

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
	mu         sync.RWMutex
	blockRows  int
	columns    map[string]*headColumn
	numbered   []*headColumn // by index
	datasets   map[string]*dataset
	chunks     []*chunk
	touched    []*chunk // those with rows that are not yet visible
	spareCells []cells
	twins      twins
	rows       int
	bytes      int

	adding
}

type headColumn struct {
	name       string
	index      uint32
	dictionary *column.Interner
	cells      []*cells
	purpose    purpose
	unknown    []uint32 // the fields of the batch being added whose strings have no code yet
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
	rareCells map[uint32]*cells
	// The first and the last of its rows in the batch being added.
	firstAdded, lastAdded int32
}

// New makes an empty head whose blocks have at most blockRows rows.
func New(blockRows int) *Head {
	return &Head{blockRows: min(blockRows, column.MaxBlockRows), columns: map[string]*headColumn{}, datasets: map[string]*dataset{}}
}

// Rows is the number of rows added. Only the goroutine that adds may call it.
func (h *Head) Rows() int { return h.rows }

// Bytes estimates the memory in use. Only the goroutine that adds may call it.
func (h *Head) Bytes() int { return h.bytes }

// AddRecord copies in a batch whose spans are each followed by their events and links. It arrived in the
// given second. A snapshot sees all of it or none.
func (h *Head) AddRecord(batch *record.Batch, arrival int64) { h.add(batch, arrival, true) }

// Add copies in rows in any order, such as those of a segment.
// EndSegment must be called after the last rows of each segment.
func (h *Head) Add(batch *event.Batch, arrival int64) {
	h.stored.Fill(batch)
	h.add(&h.stored, arrival, false)
}

// EndSegment separates the rows of one segment from the next, whose spans may have the same ids.
func (h *Head) EndSegment() { h.twins.nextFamily() }

// add first settles each row's place, and then fills one chunk after another, whose cells so stay in the core's cache.
func (h *Head) add(batch *record.Batch, arrival int64, inFamilies bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lookUp(batch, arrival)
	h.places = encoding.Resize(h.places, len(batch.Rows))
	for i := range batch.Rows {
		if h.pace(); inFamilies && batch.Rows[i].Class == event.Span {
			h.twins.nextFamily()
		}
		h.place(batch, int32(i), arrival)
	}
	for _, c := range h.touched {
		for at, i := c.Rows, c.firstAdded; at < len(c.seconds); at, i = at+1, h.places[i].next {
			h.pace()
			h.fill(batch, i, c, int32(at))
		}
	}
	for _, c := range h.touched {
		if c.Rows = len(c.seconds); c.Rows == h.blockRows {
			h.bytes -= 8 * cap(c.cells)
			c.cells, c.rareCells = nil, nil
		}
	}
	h.touched = h.touched[:0]
	h.rows += len(batch.Rows)
}

// pace lets waiting readers in between some of the writer's steps.
func (h *Head) pace() {
	if h.steps++; h.steps%stepsPerLock == 0 {
		h.mu.Unlock()
		if h.steps%stepsPerTurn == 0 {
			turns.Offer()
		}
		h.mu.Lock()
	}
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
		c.index = uint32(len(h.numbered))
		h.columns[c.name], h.numbered = c, append(h.numbered, c)
		h.bytes += columnBytes + len(name)
	}
	return c
}

func (h *Head) dataset(name string, arrival int64) *dataset {
	d := h.datasets[name]
	if d == nil {
		d = &dataset{name: strings.Clone(name), streams: map[uint64]*stream{}}
		h.datasets[d.name] = d
		h.bytes += columnBytes + len(name)
	}
	d.lastArrival = max(d.lastArrival, arrival)
	return d
}

// chunkFor gives the chunk that takes a row of a stream. Two streams whose keys collide merely share blocks.
func (h *Head) chunkFor(d *dataset, key uint64) *chunk {
	s := d.streams[key]
	if s == nil {
		s = &stream{}
		d.streams[key] = s
		h.bytes += streamBytes
	}
	if s.rows++; s.open == nil && (s.rows <= min(streamAfter, h.blockRows) || s.rows*streamShare < h.rows) {
		s = &d.shared
	}
	if s.open == nil {
		s.first = len(h.chunks)
	} else if len(s.open.seconds) < h.blockRows {
		return s.open
	}
	s.open = &chunk{Block: column.Block{Dataset: d.name, MinSecond: math.MaxInt64}, index: len(h.chunks), stream: s.first}
	h.chunks = append(h.chunks, s.open)
	h.bytes += chunkBytes
	return s.open
}

// place gives a row of the batch the next row of its stream's chunk, and its twin.
func (h *Head) place(batch *record.Batch, index int32, arrival int64) {
	row := &batch.Rows[index]
	owner := spanID // holds the id of the span that the row is or belongs to
	if row.Class == event.Annotation {
		owner = parentID
	}
	var key uint64
	var ownerCode uint32
	var twin int64
	for _, field := range row.Fields {
		switch v := &h.values[field]; v.purpose {
		case plain:
		case naming:
			key += event.Mix(uint64(v.column)<<32 ^ v.bits)
		case owner:
			ownerCode = h.codeOf(v)
		case twinNumber:
			twin = int64(v.bits)
		}
	}
	if h.places[index].twin = 0; row.Class != event.Loose {
		h.places[index].twin = h.twins.of(ownerCode, twin)
	}

	if h.origins[row.Origin] == nil {
		h.origins[row.Origin] = h.dataset(batch.Origins[row.Origin].Dataset, arrival)
	}
	c, second := h.chunkFor(h.origins[row.Origin], key), int64(row.Time/1e9)
	if len(c.seconds) == c.Rows {
		h.touched, c.firstAdded = append(h.touched, c), index
	} else {
		h.places[c.lastAdded].next = index
	}
	c.seconds, c.lastAdded = appendCharged(h, c.seconds, second), index
	c.MinSecond, c.MaxSecond = min(c.MinSecond, second), max(c.MaxSecond, second)
}

// fill stores the values of a row of the batch. Of two in one column the first counts:
// the row's own hides its origin's, and a row that was stored before keeps its arrival but not its twin.
func (h *Head) fill(batch *record.Batch, index int32, c *chunk, at int32) {
	row, own := &batch.Rows[index], uint32(len(batch.Fields))
	if twin := h.places[index].twin; twin != 0 {
		h.values[own+ownTwin] = number(h.column(event.Twin), twin)
		h.put(c, at, []uint32{own + ownTwin})
	}
	h.put(c, at, row.Fields)
	h.put(c, at, batch.Origins[row.Origin].Fields)
	nanos := &h.values[own+ownNanos]
	nanos.bits, nanos.code = row.Time%1e9, 0
	h.put(c, at, []uint32{own + ownNanos, own + ownArrival})
}
