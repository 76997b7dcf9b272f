package scan

import "github.com/spanieldb/spaniel/backend/encoding"

// memo remembers the answer for each index that it has met. An item is one more than the answer, or 0.
type memo []uint32

// reset forgets everything, and makes room for n indexes.
func (m *memo) reset(n int) {
	*m = encoding.Resize(*m, n)
	clear(*m)
}

// resetForCodes is reset for the codes of a dictionary, of which 0 has the answer 0.
func (m *memo) resetForCodes(entries int) {
	m.reset(entries + 1)
	(*m)[0] = 1
}

// translate fills out, which must not overlap indexes, with their answers. If some are new, it calls resolve once
// with the position of the first of each, and resolve replaces the positions by the answers.
// After an error the memo must be reset.
func (m memo) translate(indexes, out []uint32, pool *bufferPool, resolve func(positions []uint32) error) error {
	known := m.translateKnown(indexes, out)
	if known == len(indexes) {
		return nil
	}
	missedBuffer, answersBuffer, newBuffer := pool.borrow(), pool.borrow(), pool.borrow()
	defer pool.giveBack(missedBuffer, answersBuffer, newBuffer)
	missed, n := m.listMissing(indexes, out, known, missedBuffer), uint32(0)
	for _, position := range missed {
		index := indexes[position]
		answersBuffer[n&rowMask], newBuffer[n&rowMask] = position, index
		n += bit(m[index] == 0)
		m[index] = 1
	}
	if err := resolve(answersBuffer[:n]); err != nil {
		return err
	}
	for i, index := range newBuffer[:n] {
		m[index] = answersBuffer[i] + 1
	}
	for _, position := range missed {
		out[position] = m[indexes[position]] - 1
	}
	return nil
}

// translateKnown stops at the first index that is new, and says how many it did.
func (m memo) translateKnown(indexes, out []uint32) int {
	out = out[:len(indexes)]
	for i, index := range indexes {
		item := m[index]
		if item == 0 {
			return i
		}
		out[i] = item - 1
	}
	return len(indexes)
}

// listMissing translates the known indexes from a position on, and gives the positions of the others.
func (m memo) listMissing(indexes, out []uint32, from int, missed *rowBuffer) []uint32 {
	out, n := out[:len(indexes)], uint32(0)
	for i := from; i < len(indexes); i++ {
		item := m[indexes[i]]
		out[i], missed[n&rowMask] = item-1, uint32(i)
		n += bit(item == 0)
	}
	return missed[:n]
}
