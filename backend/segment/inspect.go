package segment

import (
	"cmp"
	"fmt"

	"github.com/spanieldb/spaniel/backend/column"
)

// ColumnUse is what one column takes of a segment.
type ColumnUse struct {
	Name string
	// Blocks counts the blocks that have the column, by their form.
	Blocks map[column.Form]int
	// Entries is the length of its dictionary. Bytes is all that it takes, with its Bloom filter and any dictionary of its own.
	Entries                            int
	Bytes, DictionaryBytes, BloomBytes int64
}

// Inspect verifies and decodes every chunk that Open did not. It gives the first fault of each column and of each block's times.
func (s *Reader) Inspect() (uses []ColumnUse, faults []error) {
	for index, name := range s.names {
		at := s.places[index]
		use := ColumnUse{Name: name, Blocks: map[column.Form]int{}, Bytes: int64(at.whole().size + at.bloom.size), BloomBytes: int64(at.bloom.size)}
		if err := s.inspectColumn(&use, at); err != nil {
			faults = append(faults, fmt.Errorf("column %q: %w", name, err))
		}
		uses = append(uses, use)
	}
	var scratch column.RunScratch
	for block := range s.blocks {
		if _, err := s.Runs(block, column.EverySecond, &scratch); err != nil {
			faults = append(faults, fmt.Errorf("the times of block %d: %w", block, err))
		}
	}
	return uses, faults
}

func (s *Reader) inspectColumn(use *ColumnUse, at place) error {
	c, err := s.Column(use.Name)
	if err != nil {
		return err
	}
	if pages := c.Dictionary.(dictionary).pages; len(pages) > 0 && column.DictionaryName(use.Name) == use.Name {
		if use.DictionaryBytes = int64(extent(pages).size); pages[0].offset < at.start { // a shared one lies apart
			use.Bytes += use.DictionaryBytes
		}
	}
	use.Entries = c.Dictionary.Len()
	_, bloomErr := s.MayHave(use.Name, "")
	_, err = c.Dictionary.Entries()
	var vector column.Vector
	for _, part := range c.Parts {
		use.Blocks[part.Form]++
		err = cmp.Or(err, c.Read(part.Block, &vector))
	}
	return cmp.Or(bloomErr, err)
}
