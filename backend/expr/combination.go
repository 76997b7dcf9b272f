package expr

import (
	"math"
	"math/bits"

	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

// perCombination is the step of last resort. It applies a function once to each combination of arguments in a block.
func (p *planner) perCombination(f *function, args []*step) *step {
	typed := make([]*step, len(args))
	for i, s := range args {
		if s.form == numeric && s.kinds == ints|floats {
			if s.twin == nil {
				s.twin = s.typed()
			}
			s = s.twin
		}
		typed[i] = s
	}
	p.spend(stepBytes + 8*len(args))
	return &step{form: open, list: func(r *run) listing { return r.applyToCombinations(f, typed) }}
}

// operandRows is an argument's values in a block: the numbers of a numeric step, or else codes.
type operandRows struct {
	*step
	at      int // among the arguments
	numbers []float64
	listing
}

func (o *operandRows) value(row uint32) event.Value {
	switch o.form {
	case numeric:
		return o.valueOf(o.numbers[row])
	case coded:
		return o.table.value(o.table.index(o.codes[row]))
	}
	return o.values[o.codes[row]]
}

func (r *run) applyToCombinations(f *function, args []*step) listing {
	operands := make([]event.Value, len(args))
	var varying []operandRows
	for i, s := range args {
		switch operands[i] = s.value; s.form {
		case coded:
			varying = append(varying, operandRows{step: s, at: i, listing: listing{codes: r.codes(s.stream)}})
		case numeric:
			varying = append(varying, operandRows{step: s, at: i, numbers: r.floats(s)})
		case open:
			varying = append(varying, operandRows{step: s, at: i, listing: r.listing(s)})
		}
	}
	groups, keys := fill(r.newCodes(), 0), r.newFloats()
	firstRows, firstGroups := r.newCodes()[:1], r.newCodes()
	for _, o := range varying {
		if o.form == numeric {
			copy(keys, o.numbers)
		}
		for row, code := range o.codes {
			keys[row] = float64(o.keyOf(code))
		}
		firstRows = r.split(groups, keys, firstRows[:0], firstGroups)
	}
	values := r.newValues()[:len(firstRows)]
	for group, row := range firstRows {
		for i := range varying {
			operands[varying[i].at] = varying[i].value(row)
		}
		values[group] = f.apply(operands)
		r.texts += len(values[group].Str)
		r.need(r.spend(len(values[group].Str)))
	}
	return listing{groups, values}
}

func (o *operandRows) keyOf(code uint32) uint32 {
	if o.form == coded {
		return o.table.index(code)
	}
	return code
}

// split renumbers the rows' groups so that the rows of each also share a key. It appends the first row of each.
func (r *run) split(groups []uint32, keys []float64, firstRows, oldGroups []uint32) []uint32 {
	width := bits.Len(uint(len(groups))) + 1
	if r.slots == nil {
		r.need(r.spend(4 << 15))
	}
	r.slots = encoding.Resize(r.slots, 1<<width)
	slots := r.slots
	clear(slots)
	for row, old := range groups {
		key := math.Float64bits(keys[row])
		for i := event.Mix(key+uint64(old)) >> (64 - width); ; i = (i + 1) & uint64(len(slots)-1) {
			if slots[i] == 0 {
				oldGroups[len(firstRows)], firstRows = old, append(firstRows, uint32(row))
				slots[i] = uint32(len(firstRows))
			}
			if group := slots[i] - 1; oldGroups[group] == old && math.Float64bits(keys[firstRows[group]]) == key {
				groups[row] = group
				break
			}
		}
	}
	return firstRows
}
