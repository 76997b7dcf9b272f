package scan

import (
	"math/bits"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// numberKeys has the keys of the numbers of one kind that have been met, which saves spelling them again.
type numberKeys struct {
	slots []numberSlot // open addressing
	count int
}

// numberSlot is free if its key is 0.
type numberSlot struct {
	bits uint64
	key  uint32
}

func (t *numberKeys) bytes() int { return 16 * len(t.slots) }

func (t *numberKeys) home(number uint64) int {
	high, low := bits.Mul64(number^tupleSeed, 0x9e3779b97f4a7c15)
	return int(high^low) & (len(t.slots) - 1)
}

// find gives the number's slot, or the free one where it belongs.
func (t *numberKeys) find(number uint64) *numberSlot {
	for i := t.home(number); ; i = (i + 1) & (len(t.slots) - 1) {
		if slot := &t.slots[i]; slot.bits == number || slot.key == 0 {
			return slot
		}
	}
}

// reserve makes room for n more numbers.
func (t *numberKeys) reserve(n int) {
	if old := t.slots; 2*(t.count+n) > len(old) {
		t.slots = make([]numberSlot, max(2*len(old), 4*column.WarmBatch))
		for _, slot := range old {
			if slot.key != 0 {
				*t.find(slot.bits) = slot
			}
		}
	}
}

// keysOfNumbers gives the keys of some rows of a vector of Numbers.
func (g *groups) keysOfNumbers(breakdown int, v *column.Vector, rows, keys []uint32) {
	k := g.keys[breakdown]
	met := &k.numbers[bit(v.Tag.Kind() == event.Float)]
	var missed [column.WarmBatch]uint32
	for len(rows) > 0 {
		batch, n := rows[:min(len(rows), len(missed))], uint32(0)
		met.reserve(len(batch))
		// Most are in their first slot. No branch depends on that, so the waits for memory overlap.
		for i, row := range batch {
			slot := met.slots[met.home(v.Bits[row])]
			keys[i], missed[n%column.WarmBatch] = slot.key, uint32(i)
			n += bit(slot.bits != v.Bits[row]) | bit(slot.key == 0)
		}
		for _, i := range missed[:n] {
			number := v.Number(batch[i])
			if number.Kind() == event.Null {
				continue
			}
			slot := met.find(number.Bits)
			if keys[i] = slot.key; slot.key != 0 {
				continue
			}
			// What closed groups lack may be millions of numbers, so only some are kept.
			const mostLacking = 1 << 15
			if keys[i] = g.key(breakdown, number.Text(), true); int(keys[i]) < len(k.typed) || met.count < mostLacking {
				*slot = numberSlot{number.Bits, keys[i]}
				met.count++
			}
		}
		if v.Codes != nil {
			for i, row := range batch {
				keys[i] *= v.Codes[row]
			}
		}
		rows, keys = rows[len(batch):], keys[len(batch):]
	}
}
