package scan

import (
	"math"
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/backend/sketch"
)

// cells is the state of every calculation for every group and time bucket.
// The cell of a group in a bucket is group*buckets + bucket.
type cells struct {
	buckets int
	size    int // the number of cells
	rows    counts
	columns []columnCells  // by measured column
	all     []aggregator   // of rows and columns, in a fixed order
	running []*concurrency // those among the columns
	growth  growth         // whoever adds to the cells sets its meter first
}

// columnCells is what is kept of one column. What no calculation needs is nil.
type columnCells struct {
	count       *counts
	sums        *sums
	extremes    *extremes
	quantiles   *quantiles
	heatmap     *heatmap
	distinct    *distinct
	concurrency *concurrency
	numeric     []numericAggregator
}

// aggregator keeps one kind of state for each cell.
type aggregator interface {
	// grow makes room for a number of cells.
	grow(cells int)
	// merge adds cells of another aggregator of the same type.
	merge(other aggregator, moves []move)
	// bytes gives the memory that each cell takes from the start, and the memory in use.
	bytes() (perCell, total int)
	// appendCell appends the state of a cell, and readCell gives it to one that is blank.
	appendCell(dst []byte, cell int) []byte
	readCell(r *encoding.Reader, cell int)
}

// move says that a cell of another aggregator is added to a cell of this one.
type move struct{ to, from uint32 }

// numericAggregator takes one finite number for each of a target's places.
type numericAggregator interface {
	aggregator
	// addInts may overwrite scratch, which is as long as values.
	addInts(t *target, values []int64, scratch []float64)
	addFloats(t *target, values []float64)
}

func newCells(m *measures, buckets int) *cells {
	c := &cells{buckets: buckets, columns: make([]columnCells, len(m.columns))}
	c.all = []aggregator{&c.rows}
	for i, measured := range m.columns {
		s := &c.columns[i]
		if measured.needs(query.Count) {
			s.count = &counts{}
			c.all = append(c.all, s.count)
		}
		if measured.needs(query.CountDistinct) {
			s.distinct = &distinct{sketches: sketches[sketch.Distinct]{growth: &c.growth}, room: maxMarks / m.count(query.CountDistinct)}
			c.all = append(c.all, s.distinct)
		}
		if measured.needs(query.Concurrency) {
			s.concurrency = &concurrency{}
			c.all, c.running = append(c.all, s.concurrency), append(c.running, s.concurrency)
		}
		if measured.needs(query.Sum, query.Avg) {
			s.sums = &sums{}
			s.numeric = append(s.numeric, s.sums)
		}
		if measured.needs(query.Min, query.Max) {
			s.extremes = &extremes{}
			s.numeric = append(s.numeric, s.extremes)
		}
		if measured.needs(query.Percentile) {
			s.quantiles = &quantiles{sketches: sketches[sketch.Quantiles]{growth: &c.growth}}
			s.numeric = append(s.numeric, s.quantiles)
		}
		if measured.needs(query.Heatmap) {
			s.heatmap = &heatmap{growth: &c.growth}
			s.numeric = append(s.numeric, s.heatmap)
		}
		for _, n := range s.numeric {
			c.all = append(c.all, n)
		}
	}
	return c
}

func (c *cells) grow(groups int) {
	if size := groups * c.buckets; size > c.size {
		c.size = size
		for _, a := range c.all {
			a.grow(size)
		}
	}
}

func (c *cells) bytesPerCell() (bytes int) {
	for _, a := range c.all {
		perCell, _ := a.bytes()
		bytes += perCell
	}
	return bytes
}

func (c *cells) bytesToGrow(groups int) int {
	if added := groups*c.buckets - c.size; added > 0 {
		return added * c.bytesPerCell()
	}
	return 0
}

func (c *cells) bytes() (bytes int) {
	for _, a := range c.all {
		_, total := a.bytes()
		bytes += total
	}
	return bytes
}

// used reports whether anything has been added to a cell.
func (c *cells) used(cell int) bool {
	return cell < c.size && (c.rows.rows[cell] > 0 || len(c.running) > 0 && c.hasRunning(cell))
}

func (c *cells) hasRunning(cell int) bool {
	return slices.ContainsFunc(c.running, func(r *concurrency) bool { return r.nanos[cell] > 0 })
}

// leftOut is the number, in a merge, of a group that is not added.
const leftOut = math.MaxUint32

// merge adds the cells of other that are used. Its bucket 0 is bucket shift here, unless c has only one.
// numbers has the number here of each group of other, and is nil if they are the same.
func (c *cells) merge(other *cells, numbers []uint32, shift int, m *meter) error {
	c.growth.meter = m
	moves, groups := make([]move, 0, min(other.size, column.MaxBlockRows)+other.buckets), 0
	for theirs, first := 0, 0; first < other.size && c.growth.err == nil; theirs, first = theirs+1, first+other.buckets {
		group := theirs
		if numbers != nil {
			if numbers[group] == leftOut {
				continue
			}
			group = int(numbers[group])
		}
		for bucket, rows := range other.rows.rows[first : first+other.buckets] {
			if rows == 0 && (len(other.running) == 0 || !other.hasRunning(first+bucket)) {
				continue
			}
			groups = max(groups, group+1)
			moves = append(moves, move{to: uint32(group*c.buckets + max(min(bucket+shift, c.buckets-1), 0)), from: uint32(first + bucket)})
		}
		if len(moves) >= column.MaxBlockRows {
			_, moves = c.move(other, moves, groups), moves[:0] // the error stays in growth
		}
	}
	return c.move(other, moves, groups)
}

// move makes room for a number of groups, and adds some cells of other.
func (c *cells) move(other *cells, moves []move, groups int) error {
	if c.growth.allows(c.bytesToGrow(groups)) {
		c.grow(groups)
	}
	for i := 0; i < len(c.all) && c.growth.err == nil; i++ {
		c.all[i].merge(other.all[i], moves)
	}
	return c.growth.err
}

// extend lengthens s to n items, of which the new ones are blank.
func extend[T any](s []T, n int, blank T) []T {
	if n <= len(s) {
		return s
	}
	old := len(s)
	s = column.Reserve(s, n-old)[:n]
	fill(s[old:], blank)
	return s
}
