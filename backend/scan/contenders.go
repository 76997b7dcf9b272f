package scan

import (
	"cmp"
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/query"
)

// Finding the group of each entry of large dictionaries is most of the time of a query for the top few. So where it may,
// a scan keeps each source's coded cells to the end. Entries fall into bins by their hashes, and what all the entries of a bin
// come to bounds the result of any group in it. A bin whose bound is below results that are known holds no top group.

// keptCells is the coded cells of one source, with one breakdown and one bucket.
type keptCells struct {
	cells   *cells
	entries *column.Entries
}

// contest is what is kept for picking the groups that may be among the first.
type contest struct {
	kept []keptCells
	bins binBounds
	room int // the bytes that more may take
	held int
}

// roomForContest is the job's SpareBytes if its plan wants only the first groups by a result that bins can bound, and else 0.
func roomForContest(job Job) int {
	plan := job.Plan
	if job.Only != nil || len(plan.Breakdowns) != 1 || len(plan.Havings) > 0 || len(plan.Orders) == 0 ||
		plan.Options.Totals || plan.Options.Other || plan.HasRates() {
		return 0
	}
	if first := plan.Orders[0]; first.ByBreakdown || !first.Descending || plan.IsFormula(first.Index) {
		return 0
	}
	return job.SpareBytes
}

// keep takes the cells of a Partial whose groups are codes for good, if they are many enough and there is room.
func (t *contest) keep(p *Partial, entries *column.Entries) bool {
	const entriesPerWanted, binsPerWanted, mostBins = 8, 512, 1 << 17
	width, bytes := bits.Len(uint(min(binsPerWanted*p.plan.Limit, mostBins)-1)), p.cells.bytes()+entries.Bytes()
	if t.kept == nil {
		bytes += 8 << width
	}
	if p.cells.buckets > 1 || entries.Len() < entriesPerWanted*p.plan.Limit || t.held+bytes > t.room {
		return false
	}
	if op := p.plan.Calculations[p.plan.Orders[0].Index].Op; t.kept == nil {
		t.bins = binBounds{bounds: make([]float64, 1<<width), shift: 64 - width, adds: op == query.Count || op == query.Sum}
	}
	t.bins.add(p, entries.Hashes())
	t.kept, t.held = append(t.kept, keptCells{p.cells, entries}), t.held+bytes
	return true
}

// score gives a cell's result for the plan's first order, or -Inf if it has none.
func (p *Partial) score(cell int) float64 {
	if v := p.level(Group(cell), 0, p.plan.Orders[0].Index).Number(); v.Kind() != event.Null {
		return v.Float()
	}
	return math.Inf(-1)
}

func (p *Partial) isScoredByRows() bool {
	return p.measures.columnOf[p.plan.Orders[0].Index] < 0 && len(p.cells.rows.excess) == 0
}

// binBounds has, by bin, a number that the result of no group in it passes, whichever of its rows are counted.
type binBounds struct {
	bounds []float64
	shift  int
	adds   bool // results add up, where others lie between those of their parts
}

func (b *binBounds) of(hash uint64) *float64 { return &b.bounds[hash>>(b.shift&63)] }

// add takes the cells of a Partial, whose keys have the hashes.
func (b *binBounds) add(p *Partial, hashes []uint64) {
	if p.isScoredByRows() {
		for cell, rows := range p.cells.rows.rows {
			*b.of(hashes[cell]) += float64(rows)
		}
		return
	}
	for cell, rows := range p.cells.rows.rows {
		if rows == 0 {
			continue
		}
		bound, score := b.of(hashes[cell]), p.score(cell)
		switch {
		case math.IsNaN(score) || math.IsInf(score, 1): // a sum has overflowed
			*bound = math.Inf(1)
		case b.adds && score > 0:
			*bound += score
		case score > *bound:
			*bound = score
		}
	}
}

// settle adds to p, which has all other rows of the job, the kept cells of each group that may be among the first.
// The other groups, which then lack rows, come after those.
func (t *contest) settle(p *Partial, budget Budget) error {
	m, b := &meter{budget: budget, charged: p.Bytes() + t.held}, &t.bins
	if err := cmp.Or(m.expect(16*p.groups.count()), p.dropSeries(m)); err != nil {
		return err
	}
	hashes := p.appendHashes(nil)
	b.add(p, hashes)

	// The groups of the highest bins give results, which those of other bins must be able to reach. Mostly none can.
	const binsPerWanted = 4
	high := nthGreatest(slices.Values(b.bounds), binsPerWanted*p.plan.Limit)
	if err := t.addBetween(p, high, math.NaN(), m); err != nil {
		return err
	}
	hashes = p.appendHashes(hashes)
	bar := nthGreatest(func(yield func(float64) bool) {
		for group := range p.Groups() {
			if *b.of(hashes[group]) >= high && !yield(p.score(int(group))) {
				return
			}
		}
	}, p.plan.Limit)
	const rounding = 1e-6
	if bar -= rounding * math.Abs(bar); math.IsNaN(bar) {
		bar = math.Inf(-1)
	}
	if p.spared = t.held; bar < high {
		if err := t.addBetween(p, bar, high, m); err != nil {
			return err
		}
	}
	return m.update(p.Bytes())
}

// appendHashes extends a list of the hashes of the groups' only key.
func (p *Partial) appendHashes(hashes []uint64) []uint64 {
	for group := len(hashes); group < p.groups.count(); group++ {
		hashes = append(hashes, p.Key(Group(group), 0).Hash())
	}
	return hashes
}

// addBetween adds the kept cells of the bins whose bound is at least low, and not at least high.
func (t *contest) addBetween(p *Partial, low, high float64, m *meter) error {
	var codes []uint32
	var moves []move
	for _, k := range t.kept {
		codes, moves = codes[:0], moves[:0]
		for code, hash := range k.entries.Hashes() {
			if bound := *t.bins.of(hash); bound >= low && !(bound >= high) && k.cells.used(code) {
				codes, moves = append(codes, uint32(code)), append(moves, move{from: uint32(code)})
			}
		}
		before := p.groups.bytes()
		p.groups.replaceCodes(0, k.entries, codes)
		for i, group := range codes {
			moves[i].to = group
		}
		if err := m.expect(p.groups.bytes() - before); err != nil {
			return err
		}
		if p.cells.growth.meter = m; p.cells.move(k.cells, moves, p.groups.count()) != nil {
			return p.cells.growth.err
		}
	}
	return nil
}

// nthGreatest gives -Inf if there are fewer than n numbers.
func nthGreatest(numbers iter.Seq[float64], n int) float64 {
	greatest, bar := make([]float64, 0, 2*n), math.Inf(-1)
	trim := func() {
		slices.SortFunc(greatest, func(a, b float64) int { return cmp.Compare(b, a) })
		greatest, bar = greatest[:n], greatest[n-1]
	}
	for number := range numbers {
		if number > bar {
			if greatest = append(greatest, number); len(greatest) == 2*n {
				trim()
			}
		}
	}
	if len(greatest) >= n {
		trim()
	}
	return bar
}
