package sketch

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/parquet-go/bitpack/unsafecast"
)

const (
	// precision 16 gives a standard error of 0.41%, so 2% is nearly five of them.
	precision = 16
	registers = 1 << precision
	// MaxExactDistinct is where the set of hashes, half full, is as large as the registers.
	MaxExactDistinct = registers / 8 / 2
)

// Distinct counts distinct hashes: exactly up to MaxExactDistinct, then by HyperLogLog.
// The zero value is empty.
type Distinct struct {
	set   []uint64 // open addressing, with 0 for a free slot
	size  int
	ranks *[registers]uint8
}

// Add records a hash and gives the bytes by which the sketch grew.
func (d *Distinct) Add(hash uint64) (grown int) {
	if d.ranks == nil {
		return d.addToSet(max(hash, 1))
	}
	raise(d.ranks, hash)
	return 0
}

// AddIndexed is Add for the hash at each index.
func (d *Distinct) AddIndexed(hashes []uint64, indexes []uint32) (grown int) {
	if d.ranks == nil && len(indexes) > MaxExactDistinct+MaxExactDistinct/8 {
		// Registers are far quicker to fill than the set, which is of no use if more of them are raised than it holds.
		many := Distinct{ranks: new([registers]uint8)}
		if many.AddIndexed(hashes, indexes); registers-bytes.Count(many.ranks[:], []byte{0}) > MaxExactDistinct {
			many.addSet(d.set)
			grown, *d = registers-8*len(d.set), many
			return grown
		}
	}
	for ; d.ranks == nil && len(indexes) > 0; indexes = indexes[1:] {
		grown += d.Add(hashes[indexes[0]])
	}
	ranks := d.ranks
	for _, index := range indexes {
		raise(ranks, hashes[index])
	}
	return grown
}

func raise(ranks *[registers]uint8, hash uint64) {
	register := &ranks[hash>>(64-precision)]
	// In 32 bits the compiler takes the greater without a branch, which would often be mispredicted.
	*register = uint8(max(uint32(*register), uint32(bits.LeadingZeros64(hash<<precision|1<<(precision-1)))+1))
}

func (d *Distinct) addToSet(hash uint64) (grown int) {
	if len(d.set) == 0 {
		d.set, grown = make([]uint64, 4), 4*8
	}
	mask := uint64(len(d.set) - 1)
	slot := hash & mask
	for ; d.set[slot] != 0; slot = (slot + 1) & mask {
		if d.set[slot] == hash {
			return grown
		}
	}
	d.set[slot] = hash
	if d.size++; 2*d.size <= len(d.set) {
		return grown
	}
	old := d.set
	if d.size > MaxExactDistinct {
		d.set, d.ranks = nil, new([registers]uint8)
	} else {
		d.set, d.size, grown = make([]uint64, 2*len(old)), 0, 8*len(old)
	}
	return grown + d.addSet(old)
}

func (d *Distinct) addSet(set []uint64) (grown int) {
	for _, hash := range set {
		if hash != 0 {
			grown += d.Add(hash)
		}
	}
	return grown
}

// Merge adds what other has seen and gives the bytes by which the sketch grew.
func (d *Distinct) Merge(other *Distinct) (grown int) {
	switch {
	case other.ranks == nil:
		return d.addSet(other.set)
	case d.ranks == nil:
		old, ranks := d.set, *other.ranks
		d.set, d.ranks = nil, &ranks
		return registers - 8*len(old) + d.addSet(old)
	}
	// Ranks are below 128, so eight are compared at once by subtracting from bytes whose top bit is set.
	const tops = 0x8080808080808080
	ours := unsafecast.Slice[uint64](d.ranks[:])
	for i, theirs := range unsafecast.Slice[uint64](other.ranks[:]) {
		kept := ((ours[i] | tops) - theirs&^tops) & tops >> 7 * 0xff
		ours[i] = ours[i]&kept | theirs&^kept
	}
	return 0
}

// Count is the number of distinct hashes. It uses Ertl's improved estimator, which needs no bias table
// ("New cardinality estimation algorithms for HyperLogLog sketches", 2017).
func (d *Distinct) Count() int64 {
	if d.ranks == nil {
		return int64(d.size)
	}
	var lanes [4][64]int32 // so that equal ranks need not wait for each other
	for i := 0; i < registers; i += 4 {
		four := (*[4]uint8)(d.ranks[i:])
		lanes[0][four[0]&63]++
		lanes[1][four[1]&63]++
		lanes[2][four[2]&63]++
		lanes[3][four[3]&63]++
	}
	var ranks [64]int32
	for rank := range ranks {
		ranks[rank] = lanes[0][rank] + lanes[1][rank] + lanes[2][rank] + lanes[3][rank]
	}
	z := 0.0 // the term for saturated registers matters only near 2^64 values
	for rank := 64 - precision + 1; rank >= 1; rank-- {
		z = (z + float64(ranks[rank])) / 2
	}
	z += registers * sigma(float64(ranks[0])/registers)
	return int64(math.Round(registers * registers / (2 * math.Ln2) / z))
}

// sigma is x + the sum over k >= 1 of x^(2^k) * 2^(k-1).
func sigma(x float64) float64 {
	sum := x
	for factor := 1.0; ; factor *= 2 {
		x *= x
		next := sum + x*factor
		if next == sum {
			return sum
		}
		sum = next
	}
}
