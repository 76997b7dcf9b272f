package column

import (
	"hash/maphash"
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

// Interner gives each distinct pair of a tag and a text a code, in order of first sight.
// It only appends to its Texts, so a copy of them stays valid.
type Interner struct {
	Texts
	slots []uint64 // open addressing: 32 bits of hash, then the code
}

var seed = maphash.MakeSeed()

// NewInterner makes an empty Interner.
func NewInterner() *Interner { return &Interner{Texts: NewTexts(), slots: make([]uint64, 8)} }

// Bytes is the memory in use.
func (in *Interner) Bytes() int { return in.Texts.Bytes() + 8*len(in.slots) }

// probe gives the code of a pair, or 0 and the slot where it belongs.
func (in *Interner) probe(tag event.Tag, text string) (code uint32, slot *uint64, hash uint64) {
	hash = maphash.String(seed, text) >> 32
	mask := uint64(len(in.slots) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		slot = &in.slots[i]
		code = uint32(*slot)
		if code == 0 || *slot>>32 == hash && in.Tags[code] == tag && string(in.Data[in.Ends[code-1]:in.Ends[code]]) == text {
			return code, slot, hash
		}
	}
}

// Lookup gives the code of a pair, or 0 if it has none.
func (in *Interner) Lookup(tag event.Tag, text string) uint32 {
	code, _, _ := in.probe(tag, text)
	return code
}

// Intern gives the code of a pair, adding a copy of it if it is new.
func (in *Interner) Intern(tag event.Tag, text string) uint32 {
	code, slot, hash := in.probe(tag, text)
	if code != 0 {
		return code
	}
	code = uint32(len(in.Tags))
	*slot = hash<<32 | uint64(code)
	in.Data = append(Reserve(in.Data, len(text)), text...)
	in.Tags, in.Ends = append(Reserve(in.Tags, 1), tag), append(Reserve(in.Ends, 1), uint32(len(in.Data)))
	if 2*len(in.Tags) > len(in.slots) {
		in.rehash()
	}
	return code
}

func (in *Interner) rehash() {
	slots := make([]uint64, 2*len(in.slots))
	mask := uint64(len(slots) - 1)
	for _, slot := range in.slots {
		if slot != 0 {
			i := slot >> 32 & mask
			for slots[i] != 0 {
				i = (i + 1) & mask
			}
			slots[i] = slot
		}
	}
	in.slots = slots
}

// Reserve gives s with room for n more items. It doubles, which copies a third of what append's growth would.
func Reserve[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return append(make([]T, 0, max(len(s)+n, 2*cap(s), 4)), s...)
}
