package scan

import (
	"encoding/binary"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

// maxListedIDs is the most ids for which a segment's Bloom filter is still likely to say that it has none of them.
const maxListedIDs = 256

// traceSet holds traces by event.Value.Hash, and about one in a thousand others. Those cost time, but change no answer.
// It is asked about every trace of a snapshot, so unlike sketch.Bloom it keeps a trace's bits in one word.
type traceSet struct {
	words []uint64
	count int
	ids   []string // all of them, or none
}

// traceSetBytes makes small sets roomy, and so almost exact.
func traceSetBytes(traces int) int {
	return max(4*traces, min(16*traces, 256<<10), min(512*traces, 16<<10), 8)
}

func newTraceSet(traces int) *traceSet {
	return &traceSet{words: make([]uint64, traceSetBytes(traces)/8)}
}

func wordOf(words []uint64, hash uint64) *uint64 { return &words[hash>>32*uint64(len(words))>>32] }

func bitsOf(hash uint64) uint64 {
	return 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63) | 1<<(hash>>24&63)
}

// add reports whether the set had the trace.
func (s *traceSet) add(hash uint64) (had bool) {
	word, bits := wordOf(s.words, hash), bitsOf(hash)
	had, *word = *word&bits == bits, *word|bits
	s.count++
	return had
}

func (s *traceSet) bytes() int {
	if s == nil {
		return 0
	}
	return 8 * len(s.words)
}

// mayBeIn is false only if a source has none of the traces. It asks nothing but the source's Bloom filter.
func (s *traceSet) mayBeIn(source column.Source) (bool, error) {
	if s == nil || len(s.ids) == 0 {
		return true, nil
	}
	for _, id := range s.ids {
		if event.StringValue(id).Number().Kind() != event.Null { // it may be stored as a number, outside the dictionary
			return true, nil
		}
		if may, err := source.MayHave(event.TraceID, id); may || err != nil {
			return may, err
		}
	}
	return false, nil
}

// among gives the entries of a dictionary of trace ids, by their hashes, that are in the set.
func (s *traceSet) among(hashes []uint64) *codeSet {
	set, words := &codeSet{}, s.words
	for i, hash := range hashes[1:] {
		if word := *wordOf(words, hash); word>>(hash&63)&1 != 0 && bitsOf(hash)&^word == 0 { // one bit rules out most
			set.add(uint32(i+1), len(hashes)-1)
		}
	}
	return set
}

// appendTo also takes nil, for which readTraceSet gives nil.
func (s *traceSet) appendTo(dst []byte) []byte {
	if dst = encoding.AppendCount(dst, s.bytes()/8); s == nil {
		return dst
	}
	for _, word := range s.words {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return appendTexts(dst, s.ids)
}

func readTraceSet(r *encoding.Reader) *traceSet {
	s := &traceSet{words: make([]uint64, r.AtMost(r.Len()/8))}
	if len(s.words) == 0 {
		return nil
	}
	for i := range s.words {
		s.words[i] = r.Uint64()
	}
	s.ids = readTexts(r)
	return s
}

func appendTexts(dst []byte, texts []string) []byte {
	dst = encoding.AppendCount(dst, len(texts))
	for _, text := range texts {
		dst = encoding.AppendText(dst, text)
	}
	return dst
}

func readTexts(r *encoding.Reader) (texts []string) {
	for range r.AtMost(maxListedIDs) {
		texts = append(texts, r.Text())
	}
	return texts
}
