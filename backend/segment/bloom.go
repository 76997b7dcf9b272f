package segment

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/sketch"
)

// bloomBits is the size for each entry of a dictionary's Bloom filter. A trace lookup asks every segment, so trace ids
// always get one, and a better one. Span ids get none: it would add a sixth to their size, and they are sought within a trace.
func bloomBits(name string, entries int) int {
	switch owner := column.DictionaryName(name); {
	case owner == event.TraceID:
		return 16
	case owner == event.SpanID || entries <= pageEntries:
		return 0
	}
	return 10
}

// writeBloom writes the filter, if it is to have one, of a column's dictionary: the entries of texts that order lists.
func (w *writer) writeBloom(name string, texts *column.Texts, order []uint32) chunk {
	bits := bloomBits(name, len(order))
	if bits == 0 {
		return chunk{}
	}
	bloom := sketch.NewBloom(len(order), bits)
	for _, code := range order {
		bloom.Add(xxh3.HashString(texts.Text(code)))
	}
	return w.writeChunk(bloom)
}

// MayHave implements column.Source.
func (s *Reader) MayHave(name, text string) (bool, error) {
	index, ok := slices.BinarySearch(s.names, name)
	if !ok {
		return false, nil
	}
	return s.mayHave(s.places[index].bloom, text)
}

func (s *Reader) mayHave(stored chunk, text string) (bool, error) {
	if stored.size == 0 {
		return true, nil
	}
	bloom, err := cached(s, stored, func() (sketch.Bloom, int, error) {
		b, err := s.readChunk(stored, new([]byte))
		return b, len(b), err
	})
	return err == nil && bloom.MayHave(xxh3.HashString(text)), err
}
