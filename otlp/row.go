package otlp

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/record"
)

const (
	// maxNameBytes bounds the length of a column's name, which a map repeats for each of its entries.
	maxNameBytes = 4096
	// maxTruncatedBytes bounds meta.truncated.
	maxTruncatedBytes = 2048
	// maxPrefixes bounds how often a name is prefixed in search of a free one. Only repeated keys need more.
	maxPrefixes = 4
)

// rowBuilder is the state of the row, or origin, that is being built.
type rowBuilder struct {
	number    uint64
	start     int // in Flattener.fields
	visible   int // the fields that count against the limit
	levels    []event.Role
	displaced []displaced
	truncated []string
	// repeatedBytes counts against maxRepeatedBytes.
	repeatedBytes int
	// rebuilt is set if attributes must be able to come back as they were sent.
	rebuilt bool
}

// displaced is a field of an attribute whose name something else has taken.
type displaced struct {
	event.Field
	level event.Role
}

func (f *Flattener) beginRow() {
	r := &f.row
	r.number++
	r.start, r.visible, r.repeatedBytes = len(f.fields), len(f.origin.levels)-f.origin.hidden, 0
	r.levels, r.displaced, r.truncated = r.levels[:0], r.displaced[:0], append(r.truncated[:0], f.origin.truncated...)
}

// add appends a field whose name the row does not have, and displaces the origin's of that name.
func (f *Flattener) add(column name, v event.Value, level event.Role) {
	state := &f.names.states[column]
	state.row = f.row.number
	if state.origin == f.origin.number {
		f.row.displaced = append(f.row.displaced, displaced{f.origin.fields[state.inOrigin], f.origin.levels[state.inOrigin]})
	}
	f.row.levels = append(f.row.levels, level)
	// The field is written in place: one that is built aside and then copied stalls the processor.
	n := len(f.fields)
	if n == cap(f.fields) {
		f.fields = slices.Grow(f.fields, 1)
	}
	f.fields = f.fields[:n+1]
	field := &f.fields[n]
	field.Name, field.Str, field.Bits, field.Tag = column, v.Str, v.Bits, v.Tag
}

// set adds a built-in. Built-ins come before attributes.
func (f *Flattener) set(column name, v event.Value) {
	f.row.visible++
	f.add(column, v, event.Builtin)
}

// setLabel adds a built-in string that needs no cleaning, unless it is empty.
func (f *Flattener) setLabel(column name, label string) {
	if label != "" {
		f.set(column, record.Hashed(label))
	}
}

func (f *Flattener) setText(column name, text string) { f.set(column, f.textValue(column, text)) }

func (f *Flattener) setTextIfAny(column name, text string) {
	if text != "" {
		f.setText(column, text)
	}
}

// hide adds a hidden number, unless it is 0.
func (f *Flattener) hide(column name, number uint32) {
	if number != 0 {
		f.add(column, event.IntValue(int64(number)), event.Builtin)
	}
}

// claim adds a field of an attribute, under its name if that is free.
func (f *Flattener) claim(column name, v event.Value, level event.Role) {
	if !f.countField(column) {
		return
	}
	state := &f.names.states[column]
	if state.row == f.row.number || state.origin == f.origin.number && f.origin.levels[state.inOrigin] == event.Builtin {
		f.row.displaced = append(f.row.displaced, displaced{event.Field{Name: column, Value: v}, level})
		return
	}
	f.add(column, v, level)
}

// fieldAt gives the place of a name among the row's own fields, or -1.
func (f *Flattener) fieldAt(column name) int {
	if f.names.states[column].row != f.row.number {
		return -1
	}
	for at := f.row.start; at < len(f.fields); at++ {
		if f.fields[at].Name == column {
			return at - f.row.start
		}
	}
	return -1
}

// vacate displaces the attribute that has a name, if there is one. No other attribute gets the name.
func (f *Flattener) vacate(column name) {
	if at := f.fieldAt(column); at >= 0 {
		f.row.displaced = append(f.row.displaced, displaced{f.fields[f.row.start+at], f.row.levels[at]})
		f.fields, f.row.levels = slices.Delete(f.fields, f.row.start+at, f.row.start+at+1), slices.Delete(f.row.levels, at, at+1)
	}
}

// override adds a built-in after the attributes, one of which may have taken its name.
func (f *Flattener) override(column name, v event.Value) {
	if at := f.fieldAt(column); at < 0 {
		f.add(column, v, event.Builtin)
	} else {
		field := &f.fields[f.row.start+at]
		f.row.displaced = append(f.row.displaced, displaced{*field, f.row.levels[at]})
		field.Value = v
	}
}

// countField reports whether the row has room for one more field.
func (f *Flattener) countField(column name) bool {
	if f.row.visible >= f.limits.fields {
		f.noteTruncated(f.names.list[column])
		return false
	}
	f.row.visible++
	return true
}

func (f *Flattener) isTaken(column name) bool {
	state := &f.names.states[column]
	return state.row == f.row.number || state.origin == f.origin.number
}

// keep adds the hidden column from which an attribute is rebuilt. Of repeated keys the first is kept.
func (f *Flattener) keep(key string, v event.Value, level event.Role) {
	if column := f.names.index(event.Hidden + prefixes[level] + key); f.row.rebuilt && !f.isTaken(column) {
		f.add(column, v, level)
	}
}

// placeDisplaced gives each displaced field a prefixed name.
func (f *Flattener) placeDisplaced() {
	for _, d := range f.row.displaced {
		key := f.names.list[d.Name]
		if d.Tag.Role() != event.Derived {
			f.keep(key, d.Value, d.level)
		}
		column := d.Name
		for n := 0; n < maxPrefixes && f.isTaken(column); n++ {
			column = f.names.index(prefixes[d.level] + f.names.list[column])
		}
		if f.isTaken(column) {
			f.noteTruncated(key)
		} else {
			f.add(column, d.As(event.Derived), d.level)
		}
	}
	f.row.displaced = f.row.displaced[:0]
}

// endRow adds the row to the batch.
func (f *Flattener) endRow(class event.Class, time uint64) {
	if f.placeDisplaced(); len(f.row.truncated) > 0 {
		f.stats.Truncated++
		f.override(truncated, event.StringValue(cut(strings.Join(f.row.truncated, ","), maxTruncatedBytes)))
		f.placeDisplaced()
	}
	f.batch.Rows = append(f.batch.Rows, event.Row{Class: class, Time: time, Origin: uint32(len(f.batch.Origins) - 1), Fields: f.fields[f.row.start:]})
}

func (f *Flattener) noteTruncated(column string) {
	const maxNamed = 100
	if column = strings.TrimPrefix(column, event.Hidden); len(f.row.truncated) < maxNamed && !slices.Contains(f.row.truncated, column) {
		f.row.truncated = append(f.row.truncated, column)
	}
}

// textValue makes a column's string valid, and no longer than the limit.
func (f *Flattener) textValue(column name, text string) event.Value {
	if text = f.valid(text); len(text) > f.limits.valueBytes {
		f.noteTruncated(f.names.list[column])
		text = cut(text, f.limits.valueBytes)
	}
	return record.Hashed(text)
}

func (f *Flattener) valid(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	f.stats.InvalidUTF8++
	return toValid(text)
}

func toValid(text string) string { return strings.ToValidUTF8(text, string(utf8.RuneError)) }

// cut shortens valid text to at most n bytes, on a character boundary.
func cut(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// columnOf gives the column that a key names.
func (f *Flattener) columnOf(key string) name {
	if column, ok := f.names.guess(key); ok {
		return column
	}
	if key = f.valid(key); len(key) > maxNameBytes {
		key = cut(key, maxNameBytes)
		f.noteTruncated(key)
	}
	return f.names.index(key)
}
