package scan

import (
	"math/rand/v2"

	"github.com/spanieldb/spaniel/backend/column"
)

// tuples numbers lists of keys of one length, from 1, in order of first sight.
type tuples struct {
	width  int
	count  int      // one more than the greatest number
	keys   []uint32 // by number, width of them
	slots  []uint64 // open addressing: 32 bits of hash, then the number
	warmed uint32   // keeps the compiler from dropping warm's reads
}

var tupleSeed = rand.Uint64()

func newTuples(width int) tuples {
	return tuples{width: width, count: 1, keys: make([]uint32, width), slots: make([]uint64, 8)}
}

func (t *tuples) bytes() int { return 4*cap(t.keys) + 8*len(t.slots) }

func (t *tuples) at(number uint32) []uint32 { return t.keys[int(number)*t.width:][:t.width] }

// number fills out with the number of each row's keys, which are by position in the tuple and then by row.
// If closed, it adds no tuple, and gives count for those that it lacks.
func (t *tuples) number(keys []*rowBuffer, out []uint32, closed bool) {
	var buffer [column.WarmBatch]uint64
	for first := 0; first < len(out); first += len(buffer) {
		hashes := fill(buffer[:min(len(buffer), len(out)-first)], tupleSeed)
		for _, list := range keys {
			for i, key := range list[first:][:len(hashes)] {
				h := (hashes[i] ^ uint64(key)) * 0x9e3779b97f4a7c15
				hashes[i] = h ^ h>>32
			}
		}
		t.warm(hashes)
		for i, hash := range hashes {
			out[first+i] = t.probe(keys, uint32(first+i), hash>>32, closed)
		}
	}
}

// warm is as column.Interner.Warm.
func (t *tuples) warm(hashes []uint64) {
	const fitsCache = 1 << 13
	if len(t.slots) <= fitsCache {
		return
	}
	var buffer [column.WarmBatch]uint32
	numbers, mask, sum := buffer[:len(hashes)], uint64(len(t.slots)-1), uint32(0)
	for i, hash := range hashes {
		numbers[i] = uint32(t.slots[hash>>32&mask])
	}
	for _, number := range numbers {
		sum += t.keys[int(number)*t.width]
	}
	t.warmed = sum
}

func (t *tuples) probe(keys []*rowBuffer, row uint32, hash uint64, closed bool) uint32 {
	mask := uint64(len(t.slots) - 1)
	i := hash & mask
	for ; t.slots[i] != 0; i = (i + 1) & mask {
		if slot := t.slots[i]; slot>>32 == hash && isRow(t.at(uint32(slot)), keys, row) {
			return uint32(slot)
		}
	}
	number := uint32(t.count)
	if closed {
		return number
	}
	t.slots[i], t.keys = hash<<32|uint64(number), column.Reserve(t.keys, t.width)
	for _, list := range keys {
		t.keys = append(t.keys, list[row&rowMask])
	}
	if t.count++; 2*t.count > len(t.slots) {
		t.slots = column.DoubleSlots(t.slots)
	}
	return number
}

func isRow(tuple []uint32, keys []*rowBuffer, row uint32) bool {
	for i, key := range tuple {
		if keys[i][row&rowMask] != key {
			return false
		}
	}
	return true
}
