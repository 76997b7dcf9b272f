package scan

import (
	"cmp"
	"math"
	"slices"
)

// maxBins is how many numbers are counted exactly, and how many bins hold them if they are more.
const maxBins = 512

// Bins is a histogram whose bins are the top bits of a float, as many as leave no more than maxBins in use.
// They are so of equal width over a narrow range and of equal ratio over a wide one, whatever the order of the rows.
type Bins struct {
	// Least and Greatest are exact, and infinite for a side that has no number.
	Least, Greatest Sides

	shift uint8 // the bits that keys lack
	bins  []bin // in order
}

type bin struct {
	key    uint64
	weight Sides
}

// Bin is the numbers from Least to Greatest, both included.
type Bin struct {
	Least, Greatest float64
	Weight          Sides
}

func newBins() Bins {
	return Bins{Least: Sides{math.Inf(1), math.Inf(1)}, Greatest: Sides{math.Inf(-1), math.Inf(-1)}}
}

// keyOfFloat is in the order of the floats.
func keyOfFloat(f float64) uint64 {
	bits := math.Float64bits(f)
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}

func floatOfKey(key uint64) float64 {
	return math.Float64frombits(key ^ (uint64(int64(^key)>>63) | 1<<63))
}

// Exact reports whether each bin is one number.
func (b *Bins) Exact() bool { return b.shift == 0 }

// List gives the bins that are in use, in order.
func (b *Bins) List() []Bin {
	list := make([]Bin, len(b.bins))
	for i, bin := range b.bins {
		first := bin.key << b.shift
		list[i] = Bin{max(floatOfKey(first), min(b.Least[0], b.Least[1])), min(floatOfKey(first|(1<<b.shift-1)), max(b.Greatest[0], b.Greatest[1])), bin.weight}
	}
	return list
}

// settle sorts and joins the bins, and widens them by some bits and then until they are few enough.
func (b *Bins) settle(bits uint8) {
	slices.SortFunc(b.bins, func(x, y bin) int { return cmp.Compare(x.key, y.key) })
	for again := true; again; again, bits = len(b.bins) > maxBins, 1 {
		joined := b.bins[:0]
		for _, next := range b.bins {
			if next.key >>= bits; len(joined) > 0 && joined[len(joined)-1].key == next.key {
				joined[len(joined)-1].weight.Add(next.weight)
			} else {
				joined = append(joined, next)
			}
		}
		b.bins, b.shift = joined, b.shift+bits
	}
}

func (b *Bins) merge(other *Bins) {
	b.settle(max(b.shift, other.shift) - b.shift)
	for _, theirs := range other.bins {
		b.bins = append(b.bins, bin{theirs.key >> (b.shift - other.shift), theirs.weight})
	}
	b.settle(0)
	b.bins = slices.Clone(b.bins)
	for side := range b.Least {
		b.Least[side], b.Greatest[side] = min(b.Least[side], other.Least[side]), max(b.Greatest[side], other.Greatest[side])
	}
}

// binner fills Bins, through a hash table.
type binner struct {
	Bins
	slots [1 << slotBits]bin // whose key is one more, or 0
	used  []uint16
}

const slotBits = 12

func (b *binner) slot(key uint64) *bin { return &b.slots[key*0x9e3779b97f4a7c15>>(64-slotBits)] }

// add counts numbers of one side. Each has its weight in weights, or else the one weight.
func (b *binner) add(numbers []float64, side int, weights []float64, weight float64) {
	least, greatest := b.Least[side], b.Greatest[side]
	for i, f := range numbers {
		if f < least {
			least = f
		}
		if f > greatest {
			greatest = f
		}
		key := keyOfFloat(f)>>(b.shift&63) + 1
		s := b.slot(key)
		if s.key != key {
			s = b.find(keyOfFloat(f))
		}
		if weights != nil {
			weight = weights[i]
		}
		s.weight[side&1] += weight
	}
	b.Least[side], b.Greatest[side] = least, greatest
}

// find gives the slot of a key that has all its bits, and makes room for it.
func (b *binner) find(whole uint64) *bin {
	if len(b.used) > 2*maxBins { // widening sorts, so it is put off
		b.widen(0)
	}
	key := whole>>b.shift + 1
	for i := key * 0x9e3779b97f4a7c15 >> (64 - slotBits); ; i = (i + 1) % uint64(len(b.slots)) {
		if s := &b.slots[i]; s.key == key {
			return s
		} else if s.key == 0 {
			s.key, b.used = key, append(b.used, uint16(i))
			return s
		}
	}
}

func (b *binner) widen(bits uint8) {
	b.drain(bits)
	for _, kept := range b.bins {
		b.find(kept.key << b.shift).weight = kept.weight
	}
}

// drain moves the bins out of the table, and settles them.
func (b *binner) drain(bits uint8) {
	b.bins = b.bins[:0]
	for _, i := range b.used {
		b.bins, b.slots[i] = append(b.bins, bin{b.slots[i].key - 1, b.slots[i].weight}), bin{}
	}
	b.used = b.used[:0]
	b.settle(bits)
}

// addInts is add for integers, which it turns into floats in scratch. One that a float cannot hold makes the bins inexact.
func (b *binner) addInts(ints []int64, scratch []float64, side int, weights []float64, weight float64) {
	const maxExact = 1 << 53
	scratch, beyond := scratch[:len(ints)], false
	for i, n := range ints {
		scratch[i], beyond = float64(n), beyond || uint64(n+maxExact) > 2*maxExact
	}
	if beyond && b.Exact() {
		b.widen(1)
	}
	b.add(scratch, side, weights, weight)
}

// take gives what has been added, and begins anew.
func (b *binner) take() Bins {
	b.drain(0)
	taken := b.Bins
	taken.bins, b.Bins = slices.Clone(b.bins), newBins()
	return taken
}
