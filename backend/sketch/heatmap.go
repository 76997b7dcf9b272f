package sketch

import (
	"math"

	"github.com/spanieldb/spaniel/backend/kernel"
)

// HeatmapBins is the most bins that a heatmap has.
const HeatmapBins = 64

// Heatmap is a set of exact histograms on one linear scale. The bins start at multiples of a power
// of two, the least that makes all values fit. Bins of such scales nest, so widening loses nothing.
// The zero value is empty.
type Heatmap struct {
	cells []*[HeatmapBins]float64 // bin n is at n mod HeatmapBins, so the range can move without copying
	used  int
	scale heatmapScale
}

type heatmapScale struct {
	set       bool
	exponent  int   // the step is 2^exponent
	low, high int64 // the first and last bin in use
}

const (
	// heatmapDigits keeps a bin's number, and so its edges, exact in a float64.
	heatmapDigits = 40
	minExponent   = -1022
)

// Bytes is the memory in use.
func (h *Heatmap) Bytes() int { return 8*cap(h.cells) + 8*HeatmapBins*h.used }

func (h *Heatmap) cell(cell int) *[HeatmapBins]float64 {
	if cell >= len(h.cells) {
		h.cells = append(h.cells, make([]*[HeatmapBins]float64, cell+1-len(h.cells))...)
	}
	if h.cells[cell] == nil {
		h.cells[cell] = new([HeatmapBins]float64)
		h.used++
	}
	return h.cells[cell]
}

func binOf(value float64, exponent int) int64 {
	bin := int64(math.Floor(math.Ldexp(value, -exponent)))
	if value < 0 {
		return min(bin, -1) // also when the quotient underflows
	}
	return bin
}

// widen makes the scale hold another.
func (h *Heatmap) widen(other heatmapScale) {
	old := h.scale
	if !old.set {
		h.scale = other
		return
	}
	next := heatmapScale{set: true, exponent: max(old.exponent, other.exponent)}
	for ; ; next.exponent++ {
		next.low = min(old.low>>(next.exponent-old.exponent), other.low>>(next.exponent-other.exponent))
		next.high = max(old.high>>(next.exponent-old.exponent), other.high>>(next.exponent-other.exponent))
		if next.high-next.low < HeatmapBins {
			break
		}
	}
	if h.scale = next; next.exponent == old.exponent {
		return
	}
	for _, bins := range h.cells {
		if bins != nil {
			before := *bins
			clear(bins[:])
			addBins(bins, next, &before, old)
		}
	}
}

func addBins(into *[HeatmapBins]float64, wider heatmapScale, from *[HeatmapBins]float64, scale heatmapScale) {
	for bin := scale.low; bin <= scale.high; bin++ {
		into[bin>>(wider.exponent-scale.exponent)&(HeatmapBins-1)] += from[bin&(HeatmapBins-1)]
	}
}

// Add records a finite value in a cell. The step is at least 1 once a value has been marked as an integer.
func (h *Heatmap) Add(cell int, value, weight float64, integer bool) {
	if h.scale.suits(integer) {
		if position := value * h.scale.perStep(); position >= float64(h.scale.low) && position < float64(h.scale.high+1) && (position != 0 || value == 0) {
			h.cell(cell)[int64(math.Floor(position))&(HeatmapBins-1)] += weight
			return
		}
	}
	exponent := minExponent
	if value != 0 {
		exponent = max(math.Ilogb(value)-heatmapDigits, minExponent)
	}
	if integer {
		exponent = max(exponent, 0)
	}
	bin := binOf(value, exponent)
	h.widen(heatmapScale{true, exponent, bin, bin})
	h.cell(cell)[binOf(value, h.scale.exponent)&(HeatmapBins-1)] += weight
}

func (s heatmapScale) suits(integer bool) bool { return s.set && (s.exponent >= 0 || !integer) }

func (s heatmapScale) perStep() float64 { return math.Float64frombits(uint64(1023-s.exponent) << 52) }

// AddAll records values of one weight in a cell.
func (h *Heatmap) AddAll(cell int, values []float64, weight float64, integer bool) {
	const worthLanes = 16
	if len(values) >= worthLanes {
		least, greatest := kernel.Bounds(values)
		h.Add(cell, least, 0, integer)
		h.Add(cell, greatest, 0, integer)
		// Only a step above 1 can make the quotient of a negative value underflow to 0, which is in another bin.
		if least >= 0 || h.scale.exponent <= 0 {
			addCovered(h.cell(cell), h.scale.perStep(), values, least, greatest, weight)
			return
		}
	}
	for _, v := range values {
		h.Add(cell, v, weight, integer)
	}
}

// addCovered adds values that lie between two, which are within the scale.
func addCovered(bins *[HeatmapBins]float64, perStep float64, values []float64, least, greatest, weight float64) {
	const last = HeatmapBins - 1
	binOf := func(value float64) int64 { return int64(math.Floor(value * perStep)) }
	low, high := binOf(least), binOf(greatest)
	if low == high {
		bins[low&last] += weight * float64(len(values))
		return
	}
	// Most values of a skewed column share a bin. Counting in four lanes keeps them from waiting for each other.
	var lanes [4][HeatmapBins]uint32
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d := binOf(values[0]), binOf(values[1]), binOf(values[2]), binOf(values[3])
		lanes[0][a&last]++
		lanes[1][b&last]++
		lanes[2][c&last]++
		lanes[3][d&last]++
	}
	for _, v := range values {
		lanes[0][binOf(v)&last]++
	}
	for bin := low; bin <= high; bin++ {
		at := bin & last
		bins[at] += weight * float64(lanes[0][at]+lanes[1][at]+lanes[2][at]+lanes[3][at])
	}
}

// Merge adds a cell of other to a cell of h.
func (h *Heatmap) Merge(cell int, other *Heatmap, otherCell int) {
	if otherCell < len(other.cells) && other.cells[otherCell] != nil {
		h.widen(other.scale)
		addBins(h.cell(cell), h.scale, other.cells[otherCell], other.scale)
	}
}

// Histogram is one cell of a heatmap: Counts[i] is the weight of values in [Min + i*Step, Min + (i+1)*Step).
type Histogram struct {
	Counts         []float64
	Min, Max, Step float64
}

// Histogram gives a cell, or nil if it is empty.
func (h *Heatmap) Histogram(cell int) *Histogram {
	if cell >= len(h.cells) || h.cells[cell] == nil {
		return nil
	}
	s := h.scale
	out := &Histogram{Min: math.Ldexp(float64(s.low), s.exponent), Max: math.Ldexp(float64(s.high+1), s.exponent), Step: math.Ldexp(1, s.exponent)}
	for bin := s.low; bin <= s.high; bin++ {
		out.Counts = append(out.Counts, h.cells[cell][bin&(HeatmapBins-1)])
	}
	return out
}
