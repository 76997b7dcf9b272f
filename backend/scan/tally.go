package scan

import (
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

// Tally is one column's values, with their weight on each side.
type Tally struct {
	// Present is the weight of the rows that have the column.
	Present Sides
	// Texts has all values but the finite numbers. If they are too many, it has the heaviest of each side.
	Texts map[string]Counted
	// Unlisted is the most weight that a value can have and not be in Texts. It is zero unless they were cut.
	Unlisted Sides
	Numbers  Bins

	textBytes int
}

// Counted is what is known of one text.
type Counted struct {
	Weight Sides
	// Unknown is the most that Weight can be short by, since the text was cut from the tally of some rows.
	Unknown Sides
	Boolean bool // some row had it as one
}

// maxListedBytes is the length beyond which a text is listed by its start and its hash.
const maxListedBytes = 256

// Shown is the value that a key of Texts stands for, and whether it is only the start of it.
func (c Counted) Shown(key string) (v event.Value, truncated bool) {
	if c.Boolean {
		return event.BoolValue(key == "true"), false
	}
	start, _, truncated := strings.Cut(key, event.Hidden)
	return event.StringValue(start), truncated
}

func (t *Tally) addValue(v event.Value, weight Sides) {
	key := v.Text()
	if len(key) > maxListedBytes {
		key = fmt.Sprintf("%s%s%x", strings.ToValidUTF8(key[:maxListedBytes], ""), event.Hidden, xxh3.HashString(key))
	}
	counted := t.Texts[key]
	counted.Weight.Add(weight)
	counted.Boolean = counted.Boolean || v.Kind() == event.Bool
	t.put(strings.Clone(key), counted)
}

func (t *Tally) put(key string, counted Counted) {
	if t.Texts == nil {
		t.Texts = map[string]Counted{}
	}
	if _, known := t.Texts[key]; !known {
		t.textBytes += len(key)
	}
	t.Texts[key] = counted
}

func (t *Tally) bytes() int {
	const tallyBytes, entryBytes, binBytes = 512, 128, 24
	return tallyBytes + entryBytes*len(t.Texts) + t.textBytes + binBytes*cap(t.Numbers.bins)
}

func (t *Tally) merge(other *Tally) {
	for key, counted := range t.Texts {
		if _, shared := other.Texts[key]; !shared {
			counted.Unknown.Add(other.Unlisted)
			t.Texts[key] = counted
		}
	}
	for key, theirs := range other.Texts {
		ours, shared := t.Texts[key]
		if !shared {
			ours.Unknown = t.Unlisted
		}
		ours.Weight.Add(theirs.Weight)
		ours.Unknown.Add(theirs.Unknown)
		ours.Boolean = ours.Boolean || theirs.Boolean
		t.put(key, ours)
	}
	t.Present.Add(other.Present)
	t.Unlisted.Add(other.Unlisted)
	t.Numbers.merge(&other.Numbers)
}

// cut keeps the heaviest texts of each side, if there are more than most.
func (t *Tally) cut(most int) {
	if len(t.Texts) <= most {
		return
	}
	all := t.Texts
	bars := barsOf(most, func(yield func(Sides) bool) {
		for counted := range maps.Values(all) {
			if !yield(counted.Weight) {
				return
			}
		}
	})
	t.Texts, t.textBytes = nil, 0
	for key, counted := range all {
		if counted.Weight.above(bars) {
			t.put(key, counted)
			continue
		}
		for side := range t.Unlisted {
			t.Unlisted[side] = max(t.Unlisted[side], counted.Weight[side]+counted.Unknown[side])
		}
	}
}

func (s Sides) above(bars Sides) bool { return s[0] > bars[0] || s[1] > bars[1] }

// barsOf gives for each side the least weight that no more than a quarter of most are above.
func barsOf(most int, weights iter.Seq[Sides]) (bars Sides) {
	var heaviest [2][]float64
	kept := most / 4
	raise := func(side int) {
		if list := heaviest[side]; len(list) > kept {
			slices.Sort(list)
			bars[side], heaviest[side] = list[len(list)-kept-1], list[:copy(list, list[len(list)-kept:])]
		}
	}
	for w := range weights {
		for side := range bars {
			if w[side] > bars[side] {
				if heaviest[side] = append(heaviest[side], w[side]); len(heaviest[side]) > most {
					raise(side)
				}
			}
		}
	}
	raise(Selection)
	raise(Baseline)
	return bars
}

func (t *Tally) appendTo(dst []byte) []byte {
	n := &t.Numbers
	dst = encoding.AppendCount(appendSides(dst, t.Present, t.Unlisted), len(t.Texts))
	for key, counted := range t.Texts {
		dst = append(appendSides(encoding.AppendText(dst, key), counted.Weight, counted.Unknown), byte(bit(counted.Boolean)))
	}
	dst = encoding.AppendCount(append(appendSides(dst, n.Least, n.Greatest), n.shift), len(n.bins))
	last := uint64(0)
	for _, b := range n.bins {
		dst, last = appendSides(binary.AppendUvarint(dst, b.key-last), b.weight), b.key
	}
	return dst
}

func readTally(r *encoding.Reader) *Tally {
	t := &Tally{Present: readSides(r), Unlisted: readSides(r)}
	for range r.Count() {
		t.put(strings.Clone(r.Text()), Counted{readSides(r), readSides(r), r.Byte() != 0})
	}
	t.Numbers = Bins{Least: readSides(r), Greatest: readSides(r), shift: uint8(r.AtMost(63))}
	key := uint64(0)
	for range r.Count() {
		key += r.Uvarint()
		t.Numbers.bins = append(t.Numbers.bins, bin{key, readSides(r)})
	}
	return t
}
