// Package column is the view of stored rows that scans read, whether they lie in memory or in a segment.
package column

import (
	"math"

	"github.com/spanieldb/spaniel/backend/event"
)

// MaxBlockRows keeps a block's vectors within a core's cache.
const MaxBlockRows = 8192

// Source is a fixed set of rows, in blocks. It is safe for concurrent use.
type Source interface {
	// Blocks lists the blocks. The caller must not change the list.
	Blocks() []Block
	// Catalog lists the datasets with their columns. The caller must not change the list.
	Catalog() []Dataset
	// MayHave is false only if no row has the text, which spells no number, in a column. It reads little.
	MayHave(name, text string) (bool, error)
	// Prefetch says which columns are about to be read, so that a distant source can fetch them at once.
	Prefetch(names []string) error
	// Column opens a column. It gives nil, which reads as absent throughout, if no row has it.
	Column(name string) (*Column, error)
	// Runs lists, in row order, the block's rows that lie in the grid. The list lives in scratch.
	Runs(block int, grid Grid, scratch *RunScratch) ([]Run, error)
}

// Block is up to MaxBlockRows rows of one dataset.
type Block struct {
	Dataset string
	Rows    int
	// No row is earlier than MinSecond or later than MaxSecond.
	MinSecond, MaxSecond int64
}

// Dataset describes the rows of one dataset in a source.
type Dataset struct {
	Name        string `json:"name"`
	LastArrival int64  `json:"last_arrival"` // seconds since the epoch
	Columns     []Info `json:"columns"`      // in order of name
}

// Info describes a column within a dataset.
type Info struct {
	Name  string  `json:"name"`
	Kinds KindSet `json:"kinds"`
}

// KindSet has bit k set for each event.Kind k.
type KindSet uint8

// Has reports whether the set holds a kind.
func (s KindSet) Has(kind event.Kind) bool { return s&(1<<kind) != 0 }

// Grid cuts the seconds from Start up to End into buckets that begin at multiples of Step.
// A Step of 0 makes one bucket.
type Grid struct{ Start, End, Step int64 }

// EverySecond is the grid whose buckets are numbered as the seconds since the epoch.
var EverySecond = Grid{End: math.MaxInt64, Step: 1}

// Buckets is the number of buckets.
func (g Grid) Buckets() int { return int(g.Bucket(g.End-1)) + 1 }

// Bucket is the number of the bucket that holds a second of the grid.
func (g Grid) Bucket(second int64) int64 {
	if g.Step == 0 {
		return 0
	}
	return second/g.Step - g.Start/g.Step
}

// BucketStart is the multiple of Step at which a bucket begins. The first may be before Start.
func (g Grid) BucketStart(bucket int64) int64 { return (g.Start/g.Step + bucket) * g.Step }

// Around gives the widest stretch around a second that is wholly within one bucket, or wholly outside the grid.
func (g Grid) Around(second int64) (from, to int64, inside bool) {
	switch {
	case second < g.Start:
		return math.MinInt64, g.Start, false
	case second >= g.End:
		return g.End, math.MaxInt64, false
	case g.Step == 0:
		return g.Start, g.End, true
	}
	start := second - second%g.Step
	return max(start, g.Start), min(start+g.Step, g.End), true
}

// Run is the rows from From up to To, which share a bucket.
type Run struct {
	From, To uint32
	Bucket   int64
}

// RunScratch is memory that Source.Runs reuses.
type RunScratch struct {
	// Wanted is as in Vector. A source may leave other rows out of the runs.
	Wanted []uint32
	Runs   []Run
	Stored Window
	Gaps   []uint64
	Counts []uint32
}
