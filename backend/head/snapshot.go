package head

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spanieldb/spaniel/backend/column"
)

// Snapshot is the rows that a head had at one moment. It implements column.Source.
// Its blocks are in order of dataset and stream, and their rows in order of arrival.
type Snapshot struct {
	head    *Head
	blocks  []column.Block
	seconds [][]int64 // by block
	blockOf []int     // by chunk index; -1 for a chunk with no visible row
}

// Snapshot gives the rows added so far. It copies none of them.
func (h *Head) Snapshot() *Snapshot {
	h.mu.RLock()
	chunks := make([]chunk, 0, len(h.chunks))
	for _, c := range h.chunks {
		if c.Rows > 0 {
			chunks = append(chunks, *c)
		}
	}
	s := &Snapshot{head: h, blockOf: slices.Repeat([]int{-1}, len(h.chunks))}
	h.mu.RUnlock()

	slices.SortFunc(chunks, func(a, b chunk) int {
		return cmp.Or(strings.Compare(a.Dataset, b.Dataset), a.stream-b.stream, a.index-b.index)
	})
	for block, c := range chunks {
		s.blocks, s.seconds = append(s.blocks, c.Block), append(s.seconds, c.seconds[:c.Rows])
		s.blockOf[c.index] = block
	}
	return s
}

// Blocks implements column.Source.
func (s *Snapshot) Blocks() []column.Block { return s.blocks }

// Seconds gives the second of each row of a block. The caller must not change it.
func (s *Snapshot) Seconds(block int) []int64 { return s.seconds[block] }

func (s *Snapshot) sees(c *cells) bool { return c.chunk < len(s.blockOf) && s.blockOf[c.chunk] >= 0 }

// Catalog implements column.Source. It may list columns that came after the snapshot.
func (s *Snapshot) Catalog() (catalog []column.Dataset) {
	s.head.mu.RLock()
	defer s.head.mu.RUnlock()
	datasetOf := make([]int, len(s.blocks))
	for i, block := range s.blocks {
		if i == 0 || block.Dataset != s.blocks[i-1].Dataset {
			catalog = append(catalog, column.Dataset{Name: block.Dataset, LastArrival: s.head.datasets[block.Dataset].lastArrival})
		}
		datasetOf[i] = len(catalog) - 1
	}
	for _, name := range slices.Sorted(maps.Keys(s.head.columns)) {
		for _, c := range s.head.columns[name].cells {
			if !s.sees(c) {
				continue
			}
			d := &catalog[datasetOf[s.blockOf[c.chunk]]]
			if len(d.Columns) == 0 || d.Columns[len(d.Columns)-1].Name != name {
				d.Columns = append(d.Columns, column.Info{Name: name})
			}
			d.Columns[len(d.Columns)-1].Kinds |= c.kinds
		}
	}
	return catalog
}

// MayHave implements column.Source.
func (*Snapshot) MayHave(string, string) (bool, error) { return true, nil }

// Prefetch implements column.Source.
func (*Snapshot) Prefetch([]string) error { return nil }

// Column implements column.Source.
func (s *Snapshot) Column(name string) (*column.Column, error) {
	s.head.mu.RLock()
	var parts []cells
	entries := &column.Entries{}
	if c := s.head.columns[name]; c != nil {
		entries.Texts, parts = c.dictionary.Texts, make([]cells, 0, len(c.cells))
		for _, part := range c.cells {
			if s.sees(part) {
				parts = append(parts, *part)
			}
		}
	}
	s.head.mu.RUnlock()
	if len(parts) == 0 {
		return nil, nil
	}

	slices.SortFunc(parts, func(a, b cells) int { return s.blockOf[a.chunk] - s.blockOf[b.chunk] })
	c := &column.Column{Dictionary: entries, Parts: make([]column.Part, len(parts))}
	for i := range parts {
		block := s.blockOf[parts[i].chunk]
		c.Parts[i] = column.Part{Block: block, Summary: parts[i].summary(s.blocks[block].Rows)}
	}
	c.ReadPart = func(part int, v *column.Vector) error {
		parts[part].read(s.blocks[c.Parts[part].Block].Rows, v)
		return nil
	}
	return c, nil
}

// Runs implements column.Source.
func (s *Snapshot) Runs(block int, grid column.Grid, scratch *column.RunScratch) ([]column.Run, error) {
	runs, seconds := scratch.Runs[:0], s.seconds[block]
	for row := 0; row < len(seconds); {
		first := row
		from, to, inside := grid.Around(seconds[row])
		for row < len(seconds) && seconds[row] >= from && seconds[row] < to {
			row++
		}
		if inside {
			runs = append(runs, column.Run{From: uint32(first), To: uint32(row), Bucket: grid.Bucket(from)})
		}
	}
	scratch.Runs = runs
	return runs, nil
}
