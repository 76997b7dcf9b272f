package scan

import (
	"math/big"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/backend/sketch"
)

// Key is a group's value of a breakdown.
func (p *Partial) Key(group Group, breakdown int) event.Value {
	return p.groups.value(group, breakdown)
}

func (p *Partial) cell(group Group, bucket int) int { return int(group)*p.cells.buckets + bucket }

// Rows is the number of stored rows of a group in a bucket, whatever their weight.
func (p *Partial) Rows(group Group, bucket int) int64 {
	return itemOr(p.cells.rows.rows, p.cell(group, bucket), 0)
}

// Has reports whether a group has rows in a bucket, or earlier ones that count towards its CONCURRENCY.
func (p *Partial) Has(group Group, bucket int) bool { return p.cells.used(p.cell(group, bucket)) }

// Value is one of the plan's outputs, other than a HEATMAP, for a group in a bucket.
// It is null if there was no number to work on.
func (p *Partial) Value(group Group, bucket, output int) event.Value {
	calculations := p.plan.Calculations
	switch {
	case p.plan.IsFormula(output):
		return p.plan.Formulas[output-len(calculations)].Eval(func(calculation int) event.Value {
			return p.Value(group, bucket, calculation).Number()
		})
	case !calculations[output].Rate:
		return p.level(group, bucket, output)
	case p.series != nil:
		return p.series.netChange(group, output)
	}
	now := p.level(group, bucket, output)
	for earlier := bucket - 1; earlier >= 0 && now.Kind() != event.Null; earlier-- {
		if before := p.level(group, earlier, output); before.Kind() != event.Null {
			return difference(now, before)
		}
	}
	return event.Value{}
}

// netChange is the sum of a rate's series: its last level less its first.
func (p *Partial) netChange(group Group, calculation int) event.Value {
	first, last := 0, p.cells.buckets-1
	for first < last && p.level(group, first, calculation).Kind() == event.Null {
		first++
	}
	for first < last && p.level(group, last, calculation).Kind() == event.Null {
		last--
	}
	if first == last {
		return event.Value{}
	}
	return difference(p.level(group, last, calculation), p.level(group, first, calculation))
}

// difference is exact for integers, which are Strings of their digits if they are beyond an Int.
func difference(a, b event.Value) event.Value {
	if a.Kind() == event.Float || b.Kind() == event.Float {
		return event.FloatValue(a.Number().Float() - b.Number().Float())
	}
	if d := a.Int() - b.Int(); a.Kind() == event.Int && b.Kind() == event.Int && (d < a.Int()) == (b.Int() > 0) {
		return event.IntValue(d)
	}
	x, _ := new(big.Int).SetString(a.Text(), 10)
	y, _ := new(big.Int).SetString(b.Text(), 10)
	if x.Sub(x, y).IsInt64() {
		return event.IntValue(x.Int64())
	}
	return event.StringValue(x.String())
}

// level is the result of a calculation, before a rate is taken of it.
func (p *Partial) level(group Group, bucket, calculation int) event.Value {
	cell, c, index := p.cell(group, bucket), &p.plan.Calculations[calculation], p.measures.columnOf[calculation]
	if index < 0 {
		return p.cells.rows.weight(cell)
	}
	state := &p.cells.columns[index]
	switch c.Op {
	case query.Count:
		return state.count.weight(cell)
	case query.CountDistinct:
		if cell >= p.cells.size {
			return event.IntValue(0)
		}
		return event.IntValue(state.distinct.cells[cell].Count())
	case query.Concurrency:
		return event.FloatValue(itemOr(state.concurrency.nanos, cell, 0) / bucketNanos(p.grid(), int64(bucket)))
	case query.Sum, query.Avg:
		sum, weight := state.sums.sum(cell)
		if c.Op == query.Avg && weight > 0 {
			return event.FloatValue(sum.Number().Float() / weight)
		}
		return sum
	case query.Min, query.Max:
		least, greatest := state.extremes.bounds(cell)
		if c.Op == query.Min {
			return least
		}
		return greatest
	case query.Percentile:
		if cell >= p.cells.size {
			break
		}
		if value, ok := state.quantiles.cells[cell].Quantile(c.Share); ok {
			return event.FloatValue(value)
		}
	}
	return event.Value{}
}

// Histogram is the result of a HEATMAP for a group in a bucket, or nil if there was no number.
func (p *Partial) Histogram(group Group, bucket, calculation int) *sketch.Histogram {
	return p.cells.columns[p.measures.columnOf[calculation]].heatmap.Histogram(p.cell(group, bucket))
}
