package scan

import (
	"slices"
	"sync"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/query"
)

// Where a source's combinations of codes are few beside its rows, a worker aggregates by combination, into cells that
// stay in its core's cache. Only when it leaves the source does it find each one's group, in a Partial that all share.

// Coded cells are used once a worker has met enough rows in a source to pay for them,
// and if they take no more memory than a core's cache or the source's dictionaries do.
const codedCellsPerRow, codedBytes, codedBytesPerEntry = 16, 2 << 20, 32

// areFlat reports whether every cell has a small, fixed size, and so is cheap to merge once for each source.
func (m *measures) areFlat() bool {
	return !slices.ContainsFunc(m.columns, func(c measuredColumn) bool {
		return c.needs(query.CountDistinct, query.Concurrency, query.Percentile, query.Heatmap)
	})
}

// codedCells is one worker's cells by combination.
type codedCells struct {
	*cells    // nil until a source uses them
	total     *sharedPartial
	rows      int       // met in this source
	inUse     bool      // for this source
	summaries []float64 // or empty
	// numbers has the group of each combination, while they are handed over.
	numbers []uint32
}

// sharedPartial is what the workers hand their coded cells to.
type sharedPartial struct {
	sync.Mutex
	*Partial
	meter   meter
	contest contest
}

func (k *codedCells) bytes() int {
	if k.cells == nil {
		return 0
	}
	return k.cells.bytes() + 4*cap(k.numbers) + 8*cap(k.summaries)
}

// takeCoded reports whether a block's rows are to go to the coded cells.
func (a *aggregating) takeCoded(c *cursor, rows int) (bool, error) {
	if form, err := a.grouper.read(c); err != nil || form != column.Codes {
		return false, err
	}
	k, size := &a.coded, a.grouper.combinations*a.cells.buckets
	if k.rows += rows; k.inUse || k.total == nil || size > min(maxCombinations, codedCellsPerRow*k.rows) ||
		size*a.cells.bytesPerCell() > codedBytes+codedBytesPerEntry*a.grouper.entries {
		return k.inUse, nil
	}
	if k.cells == nil || k.buckets != a.cells.buckets {
		k.cells = newCells(a.measures, a.cells.buckets)
	}
	if err := c.meter.expect(k.bytesToGrow(a.grouper.combinations)); err != nil {
		return false, err
	}
	k.grow(a.grouper.combinations)
	k.inUse = true
	return true, nil
}

// handOver moves the coded cells to their groups.
func (a *aggregating) handOver(c *cursor) error {
	k, total := &a.coded, a.coded.total
	if k.rows = 0; !k.inUse {
		return nil
	}
	k.inUse = false
	k.settleSummaries()
	if kept, err := a.keepCoded(c); kept || err != nil {
		k.cells = nil
		return err
	}
	defer k.reset()
	k.numbers = extend(k.numbers[:0], a.grouper.combinations, leftOut)
	used, found := c.borrow(), c.borrow()
	defer c.giveBack(used, found)
	total.Lock()
	defer total.Unlock()
	shared := a.grouper.over(total.groups)
	for first := 0; first < len(k.numbers); first += column.MaxBlockRows {
		combinations := k.listUsed(first, min(first+column.MaxBlockRows, len(k.numbers)), used)
		groups, err := shared.findOfCombinations(c, combinations, found)
		if err != nil {
			return err
		}
		for i, combination := range combinations {
			k.numbers[combination] = groups[i]
		}
		if err := total.meter.update(total.Bytes()); err != nil {
			return err
		}
	}
	return total.addCells(k.cells, k.numbers, 0, k.buckets == a.plan.Grid.Buckets(), &total.meter)
}

// keepCoded gives the coded cells to the contest, if it takes them.
func (a *aggregating) keepCoded(c *cursor) (kept bool, _ error) {
	total := a.coded.total
	if total.contest.room == 0 {
		return false, nil
	}
	entries, err := c.dictionary(a.breakdowns[0])
	if err != nil {
		return false, err
	}
	total.Lock()
	defer total.Unlock()
	before := total.contest.held
	kept = total.contest.keep(&Partial{plan: a.plan, measures: a.measures, cells: a.coded.cells}, entries)
	return kept, charge(total.meter.budget, total.contest.held-before)
}

// listUsed gives, in out, the groups from one up to another that have rows.
func (c *cells) listUsed(from, to int, out *rowBuffer) []uint32 {
	n := uint32(0)
	for group := from; group < to; group++ {
		var rows int64
		for _, count := range c.rows.rows[group*c.buckets:][:c.buckets] {
			rows |= count
		}
		out[n&rowMask] = uint32(group)
		n += bit(rows != 0)
	}
	return out[:n]
}

// reset empties flat cells, and keeps their memory.
func (c *cells) reset() {
	c.size = 0
	for _, a := range c.all {
		a.(interface{ reset() }).reset()
	}
}
