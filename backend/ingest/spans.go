package ingest

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// mark is the part of a fingerprint that the window keeps: among 2M spans, 80 bits match falsely once in 2^59.
type mark [10]byte

func markOf(span *event.Fingerprint) *mark { return (*mark)(span[:]) }

// spanQueue is a set of marks from which the oldest leaves first.
type spanQueue struct {
	// ring has the spans numbered from oldest up to next, each at its number modulo the length, a power of two.
	ring         []mark
	oldest, next uint32
	slots        []uint64 // open addressing: 32 bits of hash, which are never all 0, then the span's number
	seed         uint64   // keeps senders from choosing spans that share slots
	warmed       uint64   // keeps the compiler from dropping warm's reads
}

// newSpanQueue makes a queue with room for so many spans. It grows if it must.
func newSpanQueue(room int) *spanQueue {
	size := 16
	for size < room {
		size *= 2
	}
	return &spanQueue{ring: make([]mark, size), slots: make([]uint64, 2*size), seed: rand.Uint64()}
}

func (q *spanQueue) len() int { return int(q.next - q.oldest) }

func (q *spanQueue) at(number uint32) *mark { return &q.ring[int(number)&(len(q.ring)-1)] }

func (q *spanQueue) hash(span *mark) uint64 {
	return event.Mix(binary.LittleEndian.Uint64(span[:])^q.seed)>>32 | 1<<31
}

// warm reads the slot of a span. A loop of these waits for many slots at once, where push and pop wait for each in turn.
func (q *spanQueue) warm(span *mark) {
	q.warmed += q.slots[q.hash(span)&uint64(len(q.slots)-1)]
}

// push adds a span, unless the queue has it.
func (q *spanQueue) push(span *mark) (added bool) {
	if q.len() == len(q.ring) {
		// With every span at both of its possible places, none has to be moved.
		q.ring, q.slots = append(q.ring, q.ring...)[:2*len(q.ring)], column.DoubleSlots(q.slots)
	}
	hash, mask := q.hash(span), uint64(len(q.slots)-1)
	i := hash & mask
	for ; q.slots[i] != 0; i = (i + 1) & mask {
		if q.slots[i]>>32 == hash && *q.at(uint32(q.slots[i])) == *span {
			return false
		}
	}
	q.slots[i], *q.at(q.next) = hash<<32|uint64(q.next), *span
	q.next++
	return true
}

// pop removes the oldest span.
func (q *spanQueue) pop() {
	hash, mask := q.hash(q.at(q.oldest)), uint64(len(q.slots)-1)
	hole := hash & mask
	for q.slots[hole] != hash<<32|uint64(q.oldest) {
		hole = (hole + 1) & mask
	}
	// Each later slot of the run moves into the hole, unless that is before its own place.
	for i := (hole + 1) & mask; q.slots[i] != 0; i = (i + 1) & mask {
		if (i-q.slots[i]>>32)&mask >= (i-hole)&mask {
			q.slots[hole], hole = q.slots[i], i
		}
	}
	q.slots[hole] = 0
	q.oldest++
}
