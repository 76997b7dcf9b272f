package sketch

import (
	"math"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/spanieldb/spaniel/backend/kernel"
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
type extent struct{ least, greatest float64 }

var noExtent = extent{least: math.Inf(1), greatest: math.Inf(-1)}

func (e *extent) hold(value float64) {
	if value < e.least {
		e.least = value
	}
	if value > e.greatest {
		e.greatest = value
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
	bucket := bucketOf(magnitude)
	grown = w.cover(bucket, bucket, cellBytes)
	w.cells[bucket-w.first] += weight
	return grown
}

func mergeWeights[T uint32 | float64](into *window[float64], from *window[T]) (grown int) {
	if len(from.cells) == 0 {
		return 0
	}
	grown = into.cover(from.first, from.end()-1, 8)
	cells := into.cells[from.first-into.first:][:len(from.cells)]
	for i, weight := range from.cells {
		cells[i] += float64(weight)
	}
	return grown
}

// Add records a value that stands for weight events.
func (q *Quantiles) Add(value, weight float64) (grown int) {
	if q.buckets == nil {
		if len(q.few) < MaxExactQuantiles {
			grown = q.reserve(1)
			q.few = append(q.few, sample{value, weight})
			return grown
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

// reserve makes room for more kept values.
func (q *Quantiles) reserve(n int) (grown int) {
	before := cap(q.few)
	q.few = slices.Grow(q.few, n)
	return 16 * (cap(q.few) - before)
}

// spill moves from kept values to buckets.
func (q *Quantiles) spill() (grown int) {
	few := q.few
	q.few, q.buckets = nil, &buckets{seen: noExtent}
	return q.addSamples(few) - 16*cap(few)
}

// addSamples adds each run of one weight at once.
func (q *Quantiles) addSamples(samples []sample) (grown int) {
	var buffer [MaxExactQuantiles]float64
	values := buffer[:0]
	for i, s := range samples {
		if values = append(values, s.value); i+1 == len(samples) || samples[i+1].weight != s.weight {
			grown, values = grown+q.AddAll(values, s.weight), values[:0]
		}
	}
	return grown
}

// AddAll records values of one weight.
func (q *Quantiles) AddAll(values []float64, weight float64) (grown int) {
	if q.buckets == nil && len(q.few)+len(values) <= MaxExactQuantiles {
		grown = q.reserve(len(values))
		for _, v := range values {
			q.few = append(q.few, sample{v, weight})
		}
		return grown
	}
	few := q.few // these come last, since they are likely to fit the window that the others make
	if q.buckets == nil {
		q.few, q.buckets = nil, &buckets{seen: noExtent}
	}
	if len(values) > 0 {
		grown = q.buckets.addAll(values, weight)
	}
	if len(few) > 0 {
		grown += q.addSamples(few)
	}
	return grown - 16*cap(few)
}

func (b *buckets) addAll(values []float64, weight float64) (grown int) {
	least, greatest := kernel.Bounds(values)
	b.seen.hold(least)
	b.seen.hold(greatest)
	switch n := uint64(len(values)); {
	case least <= 0:
		return b.addBySign(values, weight)
	case weight == 1 && b.counted+n < math.MaxUint32:
		b.counted += n
		return b.counts.addAll(values, least, greatest, 1, 4)
	}
	return b.positive.addAll(values, least, greatest, weight, 8)
}

func (b *buckets) addBySign(values []float64, weight float64) (grown int) {
	const batch = 256
	var positives, magnitudes [batch]float64
	for some := range slices.Chunk(values, batch) {
		above, below := 0, 0
		for _, v := range some {
			positives[above%batch], magnitudes[below%batch] = v, -v
			bits := int64(math.Float64bits(v))
			isZero := bits&math.MaxInt64 - 1 // negative for either zero
			above, below = above+int(uint64(^bits&^isZero)>>63), below+int(uint64(bits&^isZero)>>63)
		}
		if b.zero += weight * float64(len(some)-above-below); above > 0 {
			grown += b.addAll(positives[:above], weight)
		}
		if below > 0 {
			least, greatest := kernel.Bounds(magnitudes[:below])
			grown += b.negative.addAll(magnitudes[:below], least, greatest, weight, 8)
		}
	}
	return grown
}

// addAll adds positive values that lie between two.
func (w *window[T]) addAll(values []float64, least, greatest float64, weight T, cellBytes int) (grown int) {
	grown = w.cover(bucketOf(least), bucketOf(greatest), cellBytes)
	cells, first := w.cells, w.first
	bits := unsafecast.Slice[uint64](values)
	for ; len(bits) >= 4; bits = bits[4:] {
		a, b := &cells[bits[0]>>bucketShift-first], &cells[bits[1]>>bucketShift-first]
		c, d := &cells[bits[2]>>bucketShift-first], &cells[bits[3]>>bucketShift-first]
		*a += weight
		*b += weight
		*c += weight
		*d += weight
	}
	for _, v := range bits {
		cells[v>>bucketShift-first] += weight
	}
	return grown
}

func bucketOf(magnitude float64) uint64 { return math.Float64bits(magnitude) >> bucketShift }

// AddEach records values of weight 1, each in the sketch that indexes gives for it.
// It stops after a value that makes a sketch grow, and says how many it added.
func AddEach(sketches []Quantiles, indexes []uint32, values []float64) (added, grown int) {
	values = values[:len(indexes)]
	for i, index := range indexes {
		if b, v := sketches[index].buckets, values[i]; b != nil && b.counted < math.MaxUint32 && v > 0 && v >= b.seen.least && v <= b.seen.greatest {
			if bucket := bucketOf(v) - b.counts.first; bucket < uint64(len(b.counts.cells)) {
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

// Merge adds what other has seen.
func (q *Quantiles) Merge(other *Quantiles) (grown int) {
	from := other.buckets
	if from == nil {
		return q.addSamples(other.few)
	}
	if q.buckets == nil {
		grown += q.spill()
	}
	b := q.buckets
	if b.counted+from.counted >= math.MaxUint32 {
		grown += mergeWeights(&b.positive, &from.counts)
	} else if from.counted > 0 {
		b.counted += from.counted
		grown += b.counts.cover(from.counts.first, from.counts.end()-1, 4)
		kernel.AddScaled(b.counts.cells[from.counts.first-b.counts.first:], from.counts.cells, 1)
	}
	b.zero += from.zero
	b.seen.hold(from.seen.least)
	b.seen.hold(from.seen.greatest)
	return grown + mergeWeights(&b.positive, &from.positive) + mergeWeights(&b.negative, &from.negative)
}

// Take is Merge of a sketch that is not used again, and whose memory this one may take over.
func (q *Quantiles) Take(other *Quantiles) (grown int) {
	if q.buckets != nil || other.buckets == nil && len(q.few) > 0 {
		return q.Merge(other)
	}
	*q, *other = *other, *q
	return q.bytes() - other.bytes() + q.Merge(other)
}

func (q *Quantiles) bytes() int {
	if b := q.buckets; b != nil {
		return 4*len(b.counts.cells) + 8*(len(b.positive.cells)+len(b.negative.cells))
	}
	return 16 * cap(q.few)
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
	sortFew(q.few)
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

// sortFew sorts by insertion, which for so few is several times as fast as a sort that calls a function.
func sortFew(few []sample) {
	for i, s := range few {
		for ; i > 0 && few[i-1].value > s.value; i-- {
			few[i] = few[i-1]
		}
		few[i] = s
	}
}

func (b *buckets) quantile(share float64) float64 {
	below, above := kernel.Sum(b.negative.cells), kernel.Sum(b.positive.cells)+float64(b.counted)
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
	first := 0
	for ; first+8 < len(w.cells); first += 8 {
		c := (*[8]T)(w.cells[first:])
		next := running + (c[0] + c[1] + (c[2] + c[3]) + (c[4] + c[5] + (c[6] + c[7])))
		if next >= rank {
			break
		}
		running = next
	}
	for i, weight := range w.cells[first:] {
		if running += weight; running >= rank {
			return w.first + uint64(first+i)
		}
	}
	return w.end() - 1
}

// roundestIn gives the number with the fewest digits in a bucket, so that 200, 404 and 0.1 come back as they are.
func roundestIn(bucket uint64) float64 {
	low, high := math.Float64frombits(bucket<<bucketShift), math.Float64frombits((bucket+1)<<bucketShift)
	first := int(math.Floor(math.Log10(max(low, math.SmallestNonzeroFloat64))))
	for place := first + 1; place > first-4; place-- {
		unit := math.Pow10(max(place, -place))
		for _, near := range [...]float64{low, low + (high-low)/2} {
			round := math.RoundToEven(near/unit) * unit
			if place < 0 {
				round = math.RoundToEven(near*unit) / unit
			}
			if round >= low && round < high {
				return round
			}
		}
	}
	return low
}
