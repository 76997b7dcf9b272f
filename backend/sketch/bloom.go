// Package sketch holds summaries that merge without loss: the order and grouping of their input
// does not change what they report.
package sketch

import "encoding/binary"

// Bloom is a split-block Bloom filter: a hash sets one bit in each of the eight words of one block.
// Its bytes are its stored form.
type Bloom []byte

const bloomBlock = 64

// NewBloom makes a filter for n hashes. It is wrong about 1% of absent hashes at 10 bits each, and 0.1% at 16.
func NewBloom(n, bitsEach int) Bloom { return make(Bloom, (n*bitsEach/8/bloomBlock+1)*bloomBlock) }

// locate gives a hash's block, and 48 bits that choose the bit of each word.
func (b Bloom) locate(hash uint64) (block []byte, choices uint64) {
	index := (hash >> 32) * uint64(len(b)/bloomBlock) >> 32
	return b[index*bloomBlock:][:bloomBlock], hash * 0x9e3779b97f4a7c15 >> 16
}

// Add records a hash.
func (b Bloom) Add(hash uint64) {
	block, choices := b.locate(hash)
	for word := 0; word < bloomBlock; word, choices = word+8, choices>>6 {
		binary.LittleEndian.PutUint64(block[word:], binary.LittleEndian.Uint64(block[word:])|1<<(choices&63))
	}
}

// MayHave is false only for a hash that was never added. An empty filter may have anything.
func (b Bloom) MayHave(hash uint64) bool {
	if len(b) < bloomBlock {
		return true
	}
	block, choices := b.locate(hash)
	for word := 0; word < bloomBlock; word, choices = word+8, choices>>6 {
		if binary.LittleEndian.Uint64(block[word:])>>(choices&63)&1 == 0 {
			return false
		}
	}
	return true
}
