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
const codedCellsPerRow, codedBytes, codedBytesPerEntry = 4, 2 << 20, 32

// areFlat reports whether every cell has a small, fixed size, and so is cheap to merge once for each source.
func (m *measures) areFlat() bool {
	return !slices.ContainsFunc(m.columns, func(c measuredColumn) bool {
		return c.needs(query.CountDistinct, query.Concurrency, query.Percentile, query.Heatmap)
	})
}

// codedCells is one worker's cells by combination.
type codedCells struct {
	*cells // nil until a source uses them
	total  *sharedPartial
	rows   int  // met in this source
	inUse  bool // for this source
	// numbers has the group of each combination, while they are handed over.
	numbers []uint32
}

// sharedPartial is what the workers hand their coded cells to.
type sharedPartial struct {
	sync.Mutex
	*Partial
	meter meter
}

func (k *codedCells) bytes() int {
	if k.cells == nil {
		return 0
	}
	return k.cells.bytes() + 4*cap(k.numbers)
}

// takeCoded reports whether a block's rows, whose breakdowns are all codes, are to go to the coded cells.
func (a *aggregating) takeCoded(c *cursor, rows int) (bool, error) {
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
