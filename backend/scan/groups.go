package scan

import (
	"encoding/binary"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

// groups numbers the distinct combinations of the breakdowns' values.
//
// With one breakdown a group's number is its key's. With several, group 0 is unused.
// Either way a group may have no rows, and then it is not part of the result.
type groups struct {
	keys   []*keys // by breakdown
	tuples *column.Interner
	tuple  []byte
	// closed stops new groups from being made: their rows go to the group numbered count()-1.
	closed bool
}

// keys numbers the values of one breakdown by their canonical text. Key 0 is null.
type keys struct {
	texts *column.Interner
	typed []bool // by key: some row had it as a number or a boolean
	// The keys of numbers that have been met, by their bits, which saves spelling them again.
	ints, floats map[uint64]uint32
}

// unknown is the key of a value that closed groups do not have.
const unknown = ^uint32(0)

func newGroups(breakdowns int) *groups {
	g := &groups{tuples: column.NewInterner()}
	for range breakdowns {
		g.keys = append(g.keys, &keys{texts: column.NewInterner(), typed: []bool{false}, ints: map[uint64]uint32{}, floats: map[uint64]uint32{}})
	}
	return g
}

// count is one more than the greatest group number.
func (g *groups) count() int {
	n := g.tuples.Len() + 1
	if len(g.keys) == 1 {
		n = g.keys[0].texts.Len() + 1
	}
	return n + int(bit(g.closed))
}

func (g *groups) bytes() int {
	bytes := g.tuples.Bytes()
	for _, k := range g.keys {
		bytes += k.texts.Bytes() + cap(k.typed) + 32*(len(k.ints)+len(k.floats))
	}
	return bytes
}

// key gives the key of a value that is not null.
func (g *groups) key(breakdown int, text string, typed bool) uint32 {
	k := g.keys[breakdown]
	if g.closed {
		if key := k.texts.Lookup(0, text); key != 0 {
			return key
		}
		return unknown
	}
	key := k.texts.Intern(0, text)
	if int(key) == len(k.typed) {
		k.typed = append(column.Reserve(k.typed, 1), typed)
	} else if typed {
		k.typed[key] = true
	}
	return key
}

func (g *groups) numberKey(breakdown int, v event.Value) uint32 {
	if v.Kind() == event.Null {
		return 0
	}
	met := g.keys[breakdown].ints
	if v.Kind() == event.Float {
		met = g.keys[breakdown].floats
	}
	key, ok := met[v.Bits]
	if !ok {
		if key = g.key(breakdown, v.Text(), true); key != unknown {
			met[v.Bits] = key
		}
	}
	return key
}

// group gives the group of one key for each breakdown.
func (g *groups) group(keys []uint32) uint32 {
	if len(keys) == 1 && keys[0] != unknown {
		return keys[0]
	}
	g.tuple = g.tuple[:0]
	for _, key := range keys {
		g.tuple = binary.LittleEndian.AppendUint32(g.tuple, key)
	}
	switch tuple := encoding.AsString(g.tuple); {
	case len(keys) == 0:
		return 0
	case !g.closed:
		return g.tuples.Intern(0, tuple)
	case g.tuples.Lookup(0, tuple) != 0:
		return g.tuples.Lookup(0, tuple)
	}
	return uint32(g.count() - 1)
}

func (g *groups) keyOf(group uint32, breakdown int) uint32 {
	if len(g.keys) == 1 {
		return group
	}
	return binary.LittleEndian.Uint32(g.tuples.Data[int(g.tuples.Ends[group-1])+4*breakdown:])
}

// adopt gives the number here of a group of other. keys is scratch, with a place for each breakdown.
func (g *groups) adopt(other *groups, group uint32, keys []uint32) uint32 {
	for i, from := range other.keys {
		if keys[i] = other.keyOf(group, i); keys[i] != 0 {
			keys[i] = g.key(i, from.texts.Text(keys[i]), from.typed[keys[i]])
		}
	}
	return g.group(keys)
}

// value is a group's value of a breakdown, as it is shown.
func (g *groups) value(group uint32, breakdown int) event.Value {
	k, key := g.keys[breakdown], g.keyOf(group, breakdown)
	if key == 0 {
		return event.Value{}
	}
	v := event.StringValue(k.texts.Text(key))
	switch {
	case !k.typed[key]:
		return v
	case v.Str == "true" || v.Str == "false":
		return event.FromText(event.Tag(event.Bool), v.Str)
	case v.Number().Kind() == event.Int:
		return v.Number()
	}
	return event.FromText(event.Tag(event.Float), v.Str)
}
