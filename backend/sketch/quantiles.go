package sketch

import (
	"cmp"
	"math"
	"slices"
	"strconv"
)

const (
	// A bucket is a float's exponent and first 7 mantissa bits, so it is under 0.79% wide.
	bucketShift = 52 - 7
	octave      = 1 << 7
	// MaxExactQuantiles is how many values are kept as they are. They take less room than buckets would.
	MaxExactQuantiles = 64
)

// Quantiles summarises finite weighted values. It is exact up to MaxExactQuantiles of them,
// and within 0.79% beyond. The zero value is empty. Methods that add give the bytes by which it grew.
type Quantiles struct {
	few     []sample
	buckets *buckets // takes the place of few
}

type sample struct{ value, weight float64 }

// buckets keeps unweighted positive values, which are nearly all, in half the room.
type buckets struct {
	seen     extent
	counts   window[uint32]
	counted  uint64 // the sum of counts, which must stay below 2^32
	positive window[float64]
	negative window[float64]
	zero     float64
}

// extent is the least and the greatest value, outside which no quantile may lie.
type extent struct {
	least, greatest float64
	// The positive values between them are those whose bits are less than span above low.
	low, span uint64
}

var noExtent = extent{least: math.Inf(1), greatest: math.Inf(-1)}

func (e *extent) hold(value float64) {
	if value < e.least {
		e.least = value
	}
	if value > e.greatest {
		e.greatest = value
	}
	if e.low = 1; e.least > 0 {
		e.low = math.Float64bits(e.least)
	}
	if e.greatest > 0 {
		e.span = math.Float64bits(e.greatest) - e.low + 1
	}
}

// window holds the buckets from first on, for the whole octaves that have been needed.
type window[T uint32 | float64] struct {
	first uint64
	cells []T
}

// cover widens the window to hold the buckets from low to high.
func (w *window[T]) cover(low, high uint64, cellBytes int) (grown int) {
	first, end := low&^(octave-1), high|(octave-1)+1
	if len(w.cells) > 0 {
		if low >= w.first && high < w.end() {
			return 0
		}
		first, end = min(first, w.first), max(end, w.end())
		// Slack on the side that grew keeps the number of copies logarithmic.
		if slack := (uint64(len(w.cells))/4 + octave) &^ (octave - 1); first < w.first {
			first -= min(first, slack)
		} else {
			end = min(end+slack, 1<<(63-bucketShift))
		}
	}
	cells := make([]T, end-first)
	if len(w.cells) > 0 {
		copy(cells[w.first-first:], w.cells)
	}
	grown = (len(cells) - len(w.cells)) * cellBytes
	w.first, w.cells = first, cells
	return grown
}

func (w *window[T]) add(magnitude float64, weight T, cellBytes int) (grown int) {
	bucket := math.Float64bits(magnitude) >> bucketShift
	grown = w.cover(bucket, bucket, cellBytes)
	w.cells[bucket-w.first] += weight
	return grown
}

func mergeWindows[T, U uint32 | float64](into *window[T], from *window[U], cellBytes int) (grown int) {
	if len(from.cells) == 0 {
		return 0
	}
	grown = into.cover(from.first, from.end()-1, cellBytes)
	cells := into.cells[from.first-into.first:][:len(from.cells)]
	for i, weight := range from.cells {
		cells[i] += T(weight)
	}
	return grown
}

// Add records a value that stands for weight events.
func (q *Quantiles) Add(value, weight float64) (grown int) {
	if q.buckets == nil {
		if len(q.few) < MaxExactQuantiles {
			before := cap(q.few)
			q.few = append(q.few, sample{value, weight})
			return 16 * (cap(q.few) - before)
		}
		grown = q.spill()
	}
	b := q.buckets
	switch b.seen.hold(value); {
	case value == 0:
		b.zero += weight
	case value < 0:
		grown += b.negative.add(-value, weight, 8)
	case weight == 1 && b.counted < math.MaxUint32:
		b.counted++
		grown += b.counts.add(value, 1, 4)
	default:
		grown += b.positive.add(value, weight, 8)
	}
	return grown
}

// spill moves from kept values to buckets.
func (q *Quantiles) spill() (grown int) {
	few := q.few
	q.few, q.buckets = nil, &buckets{seen: noExtent}
	for _, s := range few {
		grown += q.Add(s.value, s.weight)
	}
	return grown - 16*cap(few)
}

// AddAll records values of one weight.
func (q *Quantiles) AddAll(values []float64, weight float64) (grown int) {
	if q.buckets == nil && len(q.few)+len(values) > MaxExactQuantiles {
		grown = q.spill()
	}
	if q.buckets != nil && len(values) > 0 {
		q.buckets.seen.hold(values[len(values)-1]) // lest each value of a rising column leave the fast loop
	}
	for len(values) > 0 {
		if b := q.buckets; b != nil && weight == 1 && b.counted+uint64(len(values)) < math.MaxUint32 {
			n := b.counts.addCovered(values, 1, &b.seen)
			b.counted, values = b.counted+uint64(n), values[n:]
		} else if b != nil {
			values = values[b.positive.addCovered(values, weight, &b.seen):]
		}
		if len(values) > 0 {
			grown += q.Add(values[0], weight)
			values = values[1:]
		}
	}
	return grown
}

// AddEach records values of weight 1, each in the sketch that indexes gives for it.
// It stops after a value that makes a sketch grow, and says how many it added.
func AddEach(sketches []Quantiles, indexes []uint32, values []float64) (added, grown int) {
	values = values[:len(indexes)]
	for i, index := range indexes {
		if b, bits := sketches[index].buckets, math.Float64bits(values[i]); b != nil && b.counted < math.MaxUint32 && bits-b.seen.low < b.seen.span {
			if bucket := bits>>bucketShift - b.counts.first; bucket < uint64(len(b.counts.cells)) {
				b.counts.cells[bucket]++
				b.counted++
				continue
			}
		}
		if grown = sketches[index].Add(values[i], 1); grown != 0 {
			return i + 1, grown
		}
	}
	return len(indexes), 0
}

// addCovered adds values up to the first that is outside the window or not a positive one within seen, and says how many it added.
func (w *window[T]) addCovered(values []float64, weight T, seen *extent) int {
	// Most values are in a bucket that is wholly within both, which takes only one test.
	first := max(w.first, (seen.low+1<<bucketShift-1)>>bucketShift)
	var inner []T
	if end := min(w.end(), (seen.low+seen.span)>>bucketShift); first < end {
		inner = w.cells[first-w.first : end-w.first]
	}
	for i, v := range values {
		if bucket := math.Float64bits(v)>>bucketShift - first; bucket < uint64(len(inner)) {
			inner[bucket] += weight
			continue
		}
		bits := math.Float64bits(values[i])
		bucket := bits>>bucketShift - w.first
		if bits-seen.low >= seen.span || bucket >= uint64(len(w.cells)) {
			return i
		}
		w.cells[bucket] += weight
	}
	return len(values)
}

// Merge adds what other has seen.
func (q *Quantiles) Merge(other *Quantiles) (grown int) {
	for _, s := range other.few {
		grown += q.Add(s.value, s.weight)
	}
	from := other.buckets
	if from == nil {
		return grown
	}
	if q.buckets == nil {
		grown += q.spill()
	}
	b := q.buckets
	if b.counted+from.counted < math.MaxUint32 {
		b.counted += from.counted
		grown += mergeWindows(&b.counts, &from.counts, 4)
	} else {
		grown += mergeWindows(&b.positive, &from.counts, 8)
	}
	b.zero += from.zero
	b.seen.hold(from.seen.least)
	b.seen.hold(from.seen.greatest)
	return grown + mergeWindows(&b.positive, &from.positive, 8) + mergeWindows(&b.negative, &from.negative, 8)
}

// Quantile is the least value at or below which the given share of the weight lies.
// It reports false if nothing was added.
func (q *Quantiles) Quantile(share float64) (float64, bool) {
	share *= 1 - 1e-12 // so that 99% of 100 is 99, and not a hair more
	if b := q.buckets; b != nil {
		return min(max(b.quantile(share), b.seen.least), b.seen.greatest), true
	}
	if len(q.few) == 0 {
		return 0, false
	}
	slices.SortFunc(q.few, func(a, b sample) int { return cmp.Compare(a.value, b.value) })
	total := 0.0
	for _, s := range q.few {
		total += s.weight
	}
	left, i := share*total, 0
	for ; i < len(q.few)-1 && left > q.few[i].weight; i++ {
		left -= q.few[i].weight
	}
	return q.few[i].value, true
}

func (b *buckets) quantile(share float64) float64 {
	below, above := sum(b.negative.cells), sum(b.positive.cells)+float64(b.counted)
	rank := share * (below + b.zero + above)
	switch {
	case rank <= below:
		for i := len(b.negative.cells) - 1; ; i-- {
			if rank -= b.negative.cells[i]; rank <= 0 || i == 0 {
				return -roundestIn(b.negative.first + uint64(i))
			}
		}
	case rank <= below+b.zero:
		return 0
	case len(b.positive.cells) == 0:
		return roundestIn(b.counts.bucketAt(uint32(math.Ceil(rank - below - b.zero))))
	case b.counted == 0:
		return roundestIn(b.positive.bucketAt(rank - below - b.zero))
	}
	// Joining the two windows would take memory that nothing has been charged for.
	rank -= below + b.zero
	for bucket, end := min(b.counts.first, b.positive.first), max(b.counts.end(), b.positive.end()); ; bucket++ {
		if rank -= b.counts.weightIn(bucket) + b.positive.weightIn(bucket); rank <= 0 || bucket == end-1 {
			return roundestIn(bucket)
		}
	}
}

func (w *window[T]) end() uint64 { return w.first + uint64(len(w.cells)) }

func (w *window[T]) weightIn(bucket uint64) float64 {
	if i := bucket - w.first; i < uint64(len(w.cells)) {
		return float64(w.cells[i])
	}
	return 0
}

// bucketAt gives the first bucket at which the running weight reaches rank.
func (w *window[T]) bucketAt(rank T) uint64 {
	var running T
	for i, weight := range w.cells {
		if running += weight; running >= rank {
			return w.first + uint64(i)
		}
	}
	return w.end() - 1
}

func sum(weights []float64) (total float64) {
	for _, weight := range weights {
		total += weight
	}
	return total
}

// roundestIn gives the number with the fewest digits in a bucket, so that 200, 404 and 0.1 come back as they are.
func roundestIn(bucket uint64) float64 {
	low, high := math.Float64frombits(bucket<<bucketShift), math.Float64frombits((bucket+1)<<bucketShift)
	var text [32]byte
	for decimals := range 4 {
		for _, near := range [...]float64{low, low + (high-low)/2} {
			round, _ := strconv.ParseFloat(string(strconv.AppendFloat(text[:0], near, 'e', decimals, 64)), 64)
			if round >= low && round < high {
				return round
			}
		}
	}
	return low
}
