package sketch

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/spanieldb/spaniel/backend/encoding"
)

// The forms in which sketches go to another process. Each Read fills an empty sketch, and gives the bytes by which it grew.

// AppendTo appends the sketch.
func (d *Distinct) AppendTo(dst []byte) []byte {
	if d.ranks != nil {
		return append(encoding.AppendCount(dst, MaxExactDistinct+1), d.ranks[:]...)
	}
	dst = encoding.AppendCount(dst, d.size)
	for _, hash := range d.set {
		if hash != 0 {
			dst = binary.LittleEndian.AppendUint64(dst, hash)
		}
	}
	return dst
}

// Read reads what AppendTo wrote.
func (d *Distinct) Read(r *encoding.Reader) (grown int) {
	size := r.AtMost(MaxExactDistinct + 1)
	if size > MaxExactDistinct {
		d.ranks = new([registers]uint8)
		return copy(d.ranks[:], r.Bytes(registers))
	}
	for range size {
		grown += d.Add(r.Uint64())
	}
	return grown
}

// AppendTo appends the sketch.
func (q *Quantiles) AppendTo(dst []byte) []byte {
	if b := q.buckets; b != nil {
		dst = encoding.AppendFloat(encoding.AppendCount(dst, MaxExactQuantiles+1), b.zero)
		dst = encoding.AppendFloat(encoding.AppendFloat(dst, b.seen.least), b.seen.greatest)
		dst = b.counts.appendTo(dst, func(dst []byte, counts []uint32) []byte { return encoding.AppendPacked(dst, slices.Clone(counts)) })
		return b.negative.appendTo(b.positive.appendTo(dst, appendWeights), appendWeights)
	}
	dst = encoding.AppendCount(dst, len(q.few))
	for _, s := range q.few {
		dst = encoding.AppendFloat(encoding.AppendFloat(dst, s.value), s.weight)
	}
	return dst
}

// Read reads what AppendTo wrote.
func (q *Quantiles) Read(r *encoding.Reader) (grown int) {
	size := r.AtMost(MaxExactQuantiles + 1)
	if size <= MaxExactQuantiles {
		for range size {
			grown += q.Add(r.Float(), r.Float())
		}
		return grown
	}
	b := &buckets{zero: r.Float(), seen: noExtent}
	b.seen.hold(r.Float())
	b.seen.hold(r.Float())
	q.buckets = b
	grown = b.counts.read(r, 4, func(r *encoding.Reader, counts []uint32) {
		encoding.ReadPacked(r, counts)
		for _, n := range counts {
			b.counted += uint64(n)
		}
	})
	if b.counted > math.MaxUint32 {
		r.Fail("a percentile's counts overflow")
	}
	return grown + b.positive.read(r, 8, readWeights) + b.negative.read(r, 8, readWeights)
}

func appendWeights(dst []byte, weights []float64) []byte {
	for _, weight := range weights {
		dst = encoding.AppendFloat(dst, weight)
	}
	return dst
}

func readWeights(r *encoding.Reader, weights []float64) {
	for i := range weights {
		weights[i] = r.Float()
	}
}

// appendTo writes the buckets from the first to the last that has any weight.
func (w *window[T]) appendTo(dst []byte, appendCells func([]byte, []T) []byte) []byte {
	first, cells := w.first, w.cells
	for len(cells) > 0 && cells[0] == 0 {
		first, cells = first+1, cells[1:]
	}
	for len(cells) > 0 && cells[len(cells)-1] == 0 {
		cells = cells[:len(cells)-1]
	}
	dst = encoding.AppendCount(encoding.AppendCount(dst, len(cells)), int(first))
	for some := range slices.Chunk(cells, encoding.MaxPacked) {
		dst = appendCells(dst, some)
	}
	return dst
}

func (w *window[T]) read(r *encoding.Reader, cellBytes int, readCells func(*encoding.Reader, []T)) (grown int) {
	const allBuckets = 1 << (63 - bucketShift)
	n := r.AtMost(allBuckets)
	first := uint64(r.AtMost(allBuckets - n))
	if n == 0 || r.Err() != nil {
		return 0
	}
	grown = w.cover(first, first+uint64(n)-1, cellBytes)
	for some := range slices.Chunk(w.cells[first-w.first:][:n], encoding.MaxPacked) {
		readCells(r, some)
	}
	return grown
}

// AppendCell appends one cell with the scale.
func (h *Heatmap) AppendCell(dst []byte, cell int) []byte {
	histogram := h.Histogram(cell)
	if histogram == nil {
		return append(dst, 0)
	}
	dst = encoding.AppendCount(encoding.AppendCount(dst, len(histogram.Counts)), h.scale.exponent-minExponent)
	dst = binary.AppendVarint(dst, h.scale.low)
	return appendWeights(dst, histogram.Counts)
}

// ReadCell adds what AppendCell wrote to a cell.
func (h *Heatmap) ReadCell(r *encoding.Reader, cell int) {
	const maxExponent, maxBin = 1023, 1 << (heatmapDigits + 2)
	n := r.AtMost(HeatmapBins)
	if n == 0 {
		return
	}
	scale := heatmapScale{set: true, exponent: r.AtMost(maxExponent-minExponent) + minExponent, low: r.Varint()}
	if scale.high = scale.low + int64(n) - 1; scale.low < -maxBin || scale.low > maxBin {
		r.Fail("a heatmap's bins are out of range")
		return
	}
	var bins [HeatmapBins]float64
	for bin := scale.low; bin <= scale.high; bin++ {
		bins[bin&(HeatmapBins-1)] = r.Float()
	}
	h.widen(scale)
	addBins(h.cell(cell), h.scale, &bins, scale)
}
