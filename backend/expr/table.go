package expr

import (
	"encoding/binary"
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/kernel"
)

// table gives the value for each code of a stream. The blocks of a source share it.
type table struct {
	id     int
	values *column.Texts
	// indexes has, by code, the index of its value, which is 0 for null. If it is nil, the two are the same.
	indexes []uint32
	// gaps says that a code other than 0 is null.
	gaps bool
	// numbers is nil until it is asked for.
	numbers *numberTable
}

// tableKey is the function that a table applies, if any, and what to.
type tableKey struct {
	f         *function
	arguments string
}

func (p *planner) newTable(values *column.Texts, indexes []uint32) *table {
	p.made++
	return &table{id: p.made, values: values, indexes: indexes, gaps: len(indexes) > 0 && slices.Contains(indexes[1:], 0)}
}

// size is the number of codes, with 0.
func (t *table) size() int {
	if t.indexes == nil {
		return t.values.Len() + 1
	}
	return len(t.indexes)
}

func (t *table) index(code uint32) uint32 {
	if t.indexes == nil {
		return code
	}
	return t.indexes[code]
}

func (t *table) value(index uint32) event.Value { return t.values.At(index).As(event.Builtin) }

// codedStep gives a constant if it is quick to tell that all the codes which occur have one value.
func codedStep(t *table, s *stream) *step {
	const mostInspected = 256
	result := &step{form: coded, table: t, stream: s, sparse: t.gaps || s.sparse && t.index(0) == 0}
	if s.greatest-s.least >= mostInspected {
		return result
	}
	first := t.index(s.least)
	varies, sparse := s.sparse && t.index(0) != first, s.sparse && t.index(0) == 0
	for code := s.least; code <= s.greatest; code++ {
		varies, sparse = varies || t.index(code) != first, sparse || t.index(code) == 0
	}
	if result.sparse = sparse; !varies {
		return constantStep(t.value(first))
	}
	return result
}

// listed gives the table whose codes from 1 stand for the values of a list. It is made once for what p.key says.
func (p *planner) listed(count int, value func(i int) event.Value) *table {
	if t := p.tables[tableKey{nil, string(p.key)}]; t != nil {
		return t
	}
	p.spend(len(p.key) + 4*count)
	values, indexes := column.NewInterner(), make([]uint32, 1+count)
	for i := range count {
		indexes[1+i] = p.intern(values, value(i))
	}
	t := p.newTable(&values.Texts, indexes)
	p.tables[tableKey{nil, string(p.key)}] = t
	return t
}

// counting is the table of count successive Ints.
func (p *planner) counting(first int64, count int) *table {
	p.key = binary.AppendVarint(binary.AppendVarint(append(p.key[:0], 'c'), first), int64(count))
	return p.listed(count, func(i int) event.Value { return event.IntValue(first + int64(i)) })
}

// mostCombinations bounds a table over several streams, many of whose combinations no row may have.
const mostCombinations = 4096

// tabulate applies a function to the tables of its arguments, and not to their rows.
// It gives nil unless they are all constant or coded, and that is less work.
func (p *planner) tabulate(f *function, args []*step) *step {
	if !all(args, func(s *step) bool { return s.form <= coded }) {
		return nil
	}
	varying := slices.DeleteFunc(slices.Clone(args), isConstant)
	if len(varying) == 0 {
		return p.call(f, args...)
	}
	shared := varying[0].stream
	if all(varying, func(s *step) bool { return s.stream == shared }) {
		if t := p.tableOf(f, args, false, varying[0].table.size()); t != nil {
			return codedStep(t, shared)
		}
		return nil
	}
	combinations := 1
	for _, s := range varying {
		if combinations *= s.radix(); combinations > mostCombinations {
			return nil
		}
	}
	if t := p.tableOf(f, args, true, 1+combinations); t != nil {
		return codedStep(t, &stream{1, uint32(combinations), false, func(r *run) []uint32 { return r.combine(varying) }})
	}
	return nil
}

// firstIndex is the least index of a value that a coded step may have, and radix how many there are.
func (s *step) firstIndex() uint32 { return bit(!s.sparse) }

func (s *step) radix() int { return s.table.values.Len() + 1 - int(s.firstIndex()) }

// combine numbers each row's combination of values from 1, with a digit for each step, the first lowest.
func (r *run) combine(steps []*step) []uint32 {
	out, base, stride := r.newCodes(), uint32(1), uint32(1)
	for _, s := range steps {
		base, stride = base-s.firstIndex()*stride, stride*uint32(s.radix())
	}
	scratch, stride := r.newCodes(), 1
	fill(out, base)
	for _, s := range steps {
		digit := r.codes(s.stream)
		if s.table.indexes != nil {
			digit = kernel.LookUp(s.table.indexes, digit, scratch)
		}
		kernel.AddScaled(out, digit, stride)
		stride *= uint32(s.radix())
	}
	return out
}

// tableOf gives a function's table by the code that its arguments share, or by their combination.
func (p *planner) tableOf(f *function, args []*step, combined bool, size int) *table {
	p.key = append(p.key[:0], byte(bit(combined)))
	for _, s := range args {
		if s.form == constant {
			p.key = binary.AppendUvarint(binary.AppendUvarint(append(p.key, byte(s.value.Tag)), s.value.Bits), uint64(len(s.value.Str)))
			p.key = append(p.key, s.value.Str...)
		} else {
			p.key = binary.AppendUvarint(append(p.key, 0x80|byte(bit(combined && s.sparse))), uint64(s.table.id))
		}
	}
	if t := p.tables[tableKey{f, string(p.key)}]; t != nil {
		return t
	}
	const alwaysWorthIt = 16
	if size > max(p.rows, alwaysWorthIt) && p.entries[f]+size > p.allowance || !p.spend(stepBytes+len(p.key)+4*size) {
		return nil
	}
	p.entries[f] += size
	values, indexes, operands := column.NewInterner(), make([]uint32, size), make([]event.Value, len(args))
	var varying []int
	for i, s := range args {
		if operands[i] = s.value; s.form != constant {
			varying = append(varying, i)
		}
	}
	at := func(code uint32) uint32 {
		digits := code - 1
		for _, i := range varying {
			if s := args[i]; combined {
				operands[i], digits = s.table.value(s.firstIndex()+digits%uint32(s.radix())), digits/uint32(s.radix())
			} else {
				operands[i] = s.table.value(s.table.index(code))
			}
		}
		return p.intern(values, f.apply(operands))
	}
	if only := args[varying[0]].table; len(varying) == 1 && only.indexes != nil {
		at = oncePerValue(only, at)
	}
	for code := bit(combined); int(code) < size && p.spend(0); code++ {
		indexes[code] = at(code)
	}
	t := p.newTable(&values.Texts, indexes)
	p.tables[tableKey{f, string(p.key)}] = t
	return t
}

// oncePerValue asks at for only the first of the codes that have one value in a table.
func oncePerValue(t *table, at func(code uint32) uint32) func(code uint32) uint32 {
	known := make([]uint32, t.values.Len()+1)
	return func(code uint32) uint32 {
		answer := &known[t.indexes[code]]
		if *answer == 0 {
			*answer = 1 + at(code)
		}
		return *answer - 1
	}
}

// numberTable is a table as a numeric step would hold it. It has no floats if a value cannot be held so.
type numberTable struct {
	span
	floats []float64 // by code
}

func (p *planner) numbersOf(t *table) *numberTable {
	if t.numbers != nil {
		return t.numbers
	}
	t.numbers = &numberTable{span: noNumbers}
	if !p.spend(8 * (t.values.Len() + t.size())) {
		return t.numbers
	}
	byIndex := make([]float64, t.values.Len()+1)
	for index := range byIndex {
		v := t.value(uint32(index))
		s, fits := spanOf(v)
		if !fits {
			return t.numbers
		}
		byIndex[index], t.numbers.span = floatOf(v), t.numbers.with(s)
	}
	if t.numbers.floats = byIndex; t.indexes != nil {
		t.numbers.floats = kernel.LookUp(byIndex, t.indexes, make([]float64, t.size()))
	}
	return t.numbers
}

// asNumeric gives nil if a step may have a value that a numeric one cannot hold.
func (p *planner) asNumeric(s *step) *step {
	switch s.form {
	case numeric:
		return s
	case constant:
		if span, fits := spanOf(s.value); fits {
			return &step{form: numeric, span: span, sparse: span.kinds == 0,
				compute: func(r *run) []float64 { return fill(r.newFloats(), floatOf(s.value)) }}
		}
	case coded:
		if t := p.numbersOf(s.table); t.floats != nil {
			return &step{form: numeric, span: t.span, sparse: s.sparse, typed: func() *step { return s },
				compute: func(r *run) []float64 { return kernel.LookUp(t.floats, r.codes(s.stream), r.newFloats()) }}
		}
	}
	return nil
}

// allNumeric gives nil unless asNumeric takes every step.
func (p *planner) allNumeric(steps []*step) []*step {
	numbers := make([]*step, len(steps))
	for i, s := range steps {
		if numbers[i] = p.asNumeric(s); numbers[i] == nil || !p.spend(stepBytes) {
			return nil
		}
	}
	return numbers
}
