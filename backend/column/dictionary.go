package column

import (
	"slices"
	"sync"

	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

// Dictionary gives the values of a column's codes, which run from 1 to Len.
// Values that differ only in their tag have different codes.
type Dictionary interface {
	Len() int
	// Value fetches one entry, reading little else.
	Value(code uint32) (event.Value, error)
	// Find lists the codes of the entries whose canonical text is text.
	Find(text string) ([]uint32, error)
	// Entries loads every entry.
	Entries() (*Entries, error)
}

// HasOneTag reports whether a dictionary's entries all have the same tag, and so all have different texts.
func HasOneTag(d Dictionary) (bool, error) {
	if knowing, ok := d.(interface{ HasOneTag() (bool, error) }); ok {
		return knowing.HasOneTag()
	}
	e, err := d.Entries()
	return err == nil && !slices.ContainsFunc(e.Tags[1:], func(tag event.Tag) bool { return tag != e.Tags[1] }), err
}

// HashesOf is Entries.Hashes. A stored dictionary keeps those alone, which for ids take a fifth of the memory.
func HashesOf(d Dictionary) ([]uint64, error) {
	if stored, ok := d.(interface{ LoadHashes() ([]uint64, error) }); ok {
		return stored.LoadHashes()
	}
	e, err := d.Entries()
	if err != nil {
		return nil, err
	}
	return e.Hashes(), nil
}

// PrefetchValues says that many entries are about to be fetched, so that a distant dictionary makes no request for each.
func PrefetchValues(d Dictionary) error {
	if distant, ok := d.(interface{ Prefetch() error }); ok {
		return distant.Prefetch()
	}
	return nil
}

// Texts is a list of values kept as canonical text. Code 0 is null, with empty text.
type Texts struct {
	Tags []event.Tag // by code
	Ends []uint32    // by code, the end of the text in Data
	Data []byte
}

// NewTexts makes a list that holds only null.
func NewTexts() Texts { return Texts{Tags: []event.Tag{0}, Ends: []uint32{0}} }

// Len is the greatest code.
func (t *Texts) Len() int { return len(t.Tags) - 1 }

// Text is the canonical text of a code.
func (t *Texts) Text(code uint32) string {
	return encoding.AsString(t.Data[t.Ends[max(code, 1)-1]:t.Ends[code]])
}

// At is the value of a code.
func (t *Texts) At(code uint32) event.Value { return event.FromText(t.Tags[code], t.Text(code)) }

// Bytes is the memory in use.
func (t *Texts) Bytes() int { return cap(t.Tags) + 4*cap(t.Ends) + cap(t.Data) }

// Entries is a dictionary in memory. What it derives from its texts is computed once, when first needed.
type Entries struct {
	Texts
	hashesOnce, numbersOnce sync.Once
	hashes                  []uint64
	numbers                 NumberTable
}

// DerivedBytes is the most memory that an entry's hash and number take.
const DerivedBytes = 17

// Value implements Dictionary.
func (e *Entries) Value(code uint32) (event.Value, error) { return e.At(code), nil }

// Entries implements Dictionary.
func (e *Entries) Entries() (*Entries, error) { return e, nil }

// Find implements Dictionary.
func (e *Entries) Find(text string) (codes []uint32, _ error) {
	start := uint32(0)
	for i, end := range e.Ends[1:] {
		if string(e.Data[start:end]) == text {
			codes = append(codes, uint32(i+1))
		}
		start = end
	}
	return codes, nil
}

// Hashes gives event.Value.Hash by code.
func (e *Entries) Hashes() []uint64 {
	e.hashesOnce.Do(func() {
		e.hashes = make([]uint64, len(e.Tags))
		for code := range e.hashes {
			e.hashes[code] = e.At(uint32(code)).Hash()
		}
	})
	return e.hashes
}

// NumberTable has, by code, the finite number that an entry is or spells. Its kind is Null if there is none.
type NumberTable struct {
	Kinds []event.Kind
	Bits  []uint64
	Found KindSet
}

// Numbers gives the entries as numbers.
func (e *Entries) Numbers() *NumberTable {
	e.numbersOnce.Do(func() {
		t := NumberTable{Kinds: make([]event.Kind, len(e.Tags)), Bits: make([]uint64, len(e.Tags))}
		for code := range e.Tags {
			if number := e.At(uint32(code)).Number(); number.IsFinite() {
				t.Kinds[code], t.Bits[code] = number.Kind(), number.Bits
				t.Found |= 1 << number.Kind()
			}
		}
		e.numbers = t
	})
	return &e.numbers
}

// Reserve gives s with room for n more items. It doubles, which copies a third of what append's growth would.
func Reserve[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return append(make([]T, 0, max(len(s)+n, 2*cap(s), 4)), s...)
}
