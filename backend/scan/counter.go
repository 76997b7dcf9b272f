package scan

import (
	"context"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// counter makes the Tally of one column of one source at a time, in memory that it reuses.
type counter struct {
	meter meter
	most  int // values in a tally

	vector  column.Vector
	byCode  []Sides // empty until a block has codes
	numbers binner

	present         rowBuffer
	bits            [column.MaxBlockRows]uint64
	floats, weights [column.MaxBlockRows]float64
}

func (k *counter) bytes() int {
	return int(unsafe.Sizeof(*k)) + int(unsafe.Sizeof(Sides{}))*cap(k.byCode)
}

func (k *counter) count(ctx context.Context, source column.Source, d *division, name string, shift uint8) (*Tally, error) {
	t := &Tally{}
	c, err := source.Column(name)
	if err != nil || c == nil {
		return t, err
	}
	k.byCode = k.byCode[:0]
	k.numbers.take() // an error may have left some
	k.numbers.shift = shift
	for i, part := range c.Parts {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if b := &d.blocks[part.Block]; b.total != (Sides{}) {
			if err := k.countPart(t, c, part, b, isID(name)); err != nil {
				return nil, err
			}
		}
		k.meter.yield(i)
	}
	if len(k.byCode) > 0 {
		if err := k.listCodes(t, c.Dictionary); err != nil {
			return nil, err
		}
	}
	t.Numbers = k.numbers.take()
	return t, k.meter.update(k.bytes())
}

func (k *counter) countPart(t *Tally, c *column.Column, part column.Part, b *dividedBlock, presenceOnly bool) error {
	if presenceOnly && !part.Sparse {
		t.Present.Add(b.total)
		return nil
	}
	v := &k.vector
	if err := c.Read(part.Block, v); err != nil || v.Form == column.Absent {
		return err
	}
	if presenceOnly || v.Form == column.Numbers {
		k.countPresent(t, b, !presenceOnly)
		return nil
	}
	if len(k.byCode) <= c.Dictionary.Len() {
		counted, codes := len(k.byCode), c.Dictionary.Len()+1
		if err := k.meter.expect(int(unsafe.Sizeof(Sides{})) * max(codes-cap(k.byCode), 0)); err != nil {
			return err
		}
		k.byCode = append(k.byCode, make([]Sides, codes-counted)...)
	}
	if v.Form == column.Constant {
		k.byCode[v.Min].Add(b.total)
		return nil
	}
	for side, rows := range b.rows {
		k.countCodes(side&1, rows, b)
	}
	return nil
}

// countPresent counts the rows that have a value, and perhaps their numbers.
func (k *counter) countPresent(t *Tally, b *dividedBlock, numbers bool) {
	v := &k.vector
	for side, rows := range b.rows {
		if v.Codes != nil {
			rows = keepPresent(rows, v.Codes, 0, &k.present)
		}
		var weights []float64
		if b.weights == nil {
			t.Present[side] += b.weight * float64(len(rows))
		} else {
			weights = gather(b.weights, rows, k.weights[:])
		}
		for _, weight := range weights {
			t.Present[side] += weight
		}
		if !numbers {
			continue
		}
		if values := gather(v.Bits, rows, k.bits[:]); v.Tag.Kind() == event.Int {
			k.numbers.addInts(column.Ints(values), k.floats[:], side, weights, b.weight)
		} else {
			k.numbers.add(column.Floats(values), side, weights, b.weight)
		}
	}
}

func (k *counter) countCodes(side int, rows []uint32, b *dividedBlock) {
	const fewCodes = 256
	byCode, codes := k.byCode, k.vector.Codes
	switch {
	case b.weights != nil:
		for _, row := range rows {
			byCode[codes[row]][side] += b.weights[row]
		}
	case len(byCode) > fewCodes || len(rows) < 4*len(byCode):
		for _, row := range rows {
			byCode[codes[row]][side] += b.weight
		}
	default: // rows that follow each other count in different lanes, so that none waits for the one before
		var lanes [4][fewCodes]uint16
		for ; len(rows) >= 4; rows = rows[4:] {
			lanes[0][uint8(codes[rows[0]])]++
			lanes[1][uint8(codes[rows[1]])]++
			lanes[2][uint8(codes[rows[2]])]++
			lanes[3][uint8(codes[rows[3]])]++
		}
		for _, row := range rows {
			lanes[0][uint8(codes[row])]++
		}
		for code := range byCode {
			byCode[code][side] += b.weight * float64(lanes[0][code]+lanes[1][code]+lanes[2][code]+lanes[3][code])
		}
	}
}

// listCodes moves the counts by code into the tally. Of too many texts it takes only the heaviest.
func (k *counter) listCodes(t *Tally, dictionary column.Dictionary) error {
	entries, err := dictionary.Entries()
	if err != nil {
		return err
	}
	if err := k.meter.expect(entries.Bytes()); err != nil {
		return err
	}
	texts, tags := 0, uint64(0)
	k.byCode[0] = Sides{}
	for code, weight := range k.byCode {
		if weight == (Sides{}) {
			continue
		}
		t.Present.Add(weight)
		if tag := entries.Tags[code]; tag.Kind() >= event.Int && k.addNumber(entries.At(uint32(code)), weight) {
			k.byCode[code] = Sides{}
		} else {
			texts, tags = texts+1, tags|1<<tag
		}
	}
	var bars Sides
	if texts > k.most {
		bars = barsOf(k.most, slices.Values(k.byCode))
	}
	for code, weight := range k.byCode {
		if weight.above(bars) {
			t.addValue(entries.At(uint32(code)), weight)
		} else if weight != (Sides{}) {
			t.Unlisted = Sides{max(t.Unlisted[0], weight[0]), max(t.Unlisted[1], weight[1])}
		}
	}
	// A text has a code for each tag that it comes with, and some of those may have been cut.
	dropped, others := t.Unlisted, float64(bits.OnesCount64(tags)-1)
	if unknown := (Sides{others * dropped[0], others * dropped[1]}); unknown != (Sides{}) {
		for key, counted := range t.Texts {
			counted.Unknown = unknown
			t.Texts[key] = counted
		}
		t.Unlisted.Add(unknown)
	}
	return nil
}

// addNumber reports whether the number is finite, and so has been added.
func (k *counter) addNumber(v event.Value, weights Sides) bool {
	for side, weight := range weights {
		switch {
		case weight == 0 || !v.IsFinite():
		case v.Kind() == event.Int:
			k.numbers.addInts([]int64{v.Int()}, k.floats[:], side, nil, weight)
		default:
			k.numbers.add([]float64{v.Float()}, side, nil, weight)
		}
	}
	return v.IsFinite()
}
