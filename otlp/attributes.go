package otlp

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

const (
	// maxMapDepth is how many levels of a map become dotted names. A map below that is JSON text.
	maxMapDepth = 5
	// maxRepeatedBytes bounds what a row's dotted names repeat of their maps' names. A map past it is JSON text too.
	maxRepeatedBytes = 64 << 10
	// maxNesting is how many levels of arrays and maps a value keeps. OTLP/JSON can bring any number.
	maxNesting = 100
)

// addAttributes adds a level's attributes. The one named consumed gets no column, since a built-in stands for it.
func (f *Flattener) addAttributes(attributes pcommon.Map, level event.Role, consumed string) {
	for key, v := range attributes.All() {
		column := f.columnOf(key)
		shown := key != "" && key != consumed
		if value, plain := f.scalar(column, v); plain && shown {
			value.Tag = event.NewTag(value.Tag.Kind(), level)
			f.claim(column, value, level)
		} else {
			f.addOdd(column, v, level, shown)
		}
	}
}

// scalar gives a string, number or boolean as a value. It is plain if that value is all there is to it.
func (f *Flattener) scalar(column name, v pcommon.Value) (value event.Value, plain bool) {
	switch v.Type() {
	case pcommon.ValueTypeStr:
		return f.textValue(column, v.Str()), true
	case pcommon.ValueTypeInt:
		return event.IntValue(v.Int()), true
	case pcommon.ValueTypeBool:
		return event.BoolValue(v.Bool()), true
	case pcommon.ValueTypeDouble:
		return event.FloatValue(v.Double()), v.Double() != 0 || !math.Signbit(v.Double())
	default:
		return event.Value{}, false
	}
}

// addOdd adds an attribute that its columns cannot bring back, and so is also kept verbatim.
// If that form is too long, the columns stand for it, and come back as attributes of their own.
func (f *Flattener) addOdd(column name, v pcommon.Value, level event.Role, shown bool) {
	if !f.countField(column) {
		return
	}
	role, visible := event.Derived, f.row.visible
	if f.row.rebuilt {
		if verbatim := f.appendVerbatim(nil, column, v, 0); len(verbatim) <= f.limits.valueBytes {
			f.keep(f.names.list[column], event.StringValue(encoding.AsString(verbatim)).As(event.Derived), level)
		} else {
			f.noteTruncated(f.names.list[column])
			role = level
		}
	}
	if shown {
		f.row.visible--
		f.addColumns(column, v, level, role, 0)
		f.row.visible = max(f.row.visible, visible)
	}
}

func (f *Flattener) addColumns(column name, v pcommon.Value, level, role event.Role, depth int) {
	if f.addEntries(column, v, level, role, depth) {
		return
	}
	if value := f.queryValue(column, v); value.Kind() != event.Null {
		f.claim(column, value.As(role), level)
	}
}

// addEntries gives a column to each entry of a map. It reports false, and adds nothing, for a value that must stay whole.
func (f *Flattener) addEntries(column name, v pcommon.Value, level, role event.Role, depth int) bool {
	if v.Type() != pcommon.ValueTypeMap || depth == maxMapDepth {
		return false
	}
	prefix := f.names.list[column]
	repeated := f.row.repeatedBytes + len(prefix)*min(v.Map().Len(), event.MaxFields)
	if repeated > maxRepeatedBytes {
		return false
	}
	f.row.repeatedBytes = repeated
	for key, entry := range v.Map().All() {
		if f.row.visible >= f.limits.fields {
			f.noteTruncated(prefix)
			break
		}
		if entry.Type() != pcommon.ValueTypeEmpty {
			f.addColumns(f.columnOf(prefix+"."+key), entry, level, role, depth+1)
		}
	}
	return true
}

// queryValue is any value as one column holds it. It is null for an empty value.
func (f *Flattener) queryValue(column name, v pcommon.Value) event.Value {
	switch v.Type() {
	case pcommon.ValueTypeBytes:
		return f.textValue(column, base64.StdEncoding.EncodeToString(v.Bytes().AsRaw()))
	case pcommon.ValueTypeMap, pcommon.ValueTypeSlice:
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(f.jsonValue(column, v, 0)) // it holds nothing that JSON cannot
		return f.textValue(column, encoding.AsString(bytes.TrimSuffix(text.Bytes(), []byte("\n"))))
	default:
		value, _ := f.scalar(column, v)
		return value
	}
}

func isNested(v pcommon.Value) bool {
	return v.Type() == pcommon.ValueTypeMap || v.Type() == pcommon.ValueTypeSlice
}

// cutsNesting reports whether a column's value at a depth is to be left empty, and notes it if so.
func (f *Flattener) cutsNesting(column name, v pcommon.Value, depth int) bool {
	if depth < maxNesting || !isNested(v) {
		return false
	}
	f.noteTruncated(f.names.list[column])
	return true
}

// scalarText spells a value, or gives "" for an array or a map.
func scalarText(v pcommon.Value) string {
	if isNested(v) {
		return ""
	}
	return strings.TrimSpace(v.AsString())
}

func (f *Flattener) jsonValue(column name, v pcommon.Value, depth int) any {
	if f.cutsNesting(column, v, depth) {
		return nil
	}
	switch v.Type() {
	case pcommon.ValueTypeStr:
		return f.valid(v.Str())
	case pcommon.ValueTypeDouble:
		if number := event.FloatValue(v.Double()); !number.IsFinite() {
			return number.Text()
		}
	case pcommon.ValueTypeSlice:
		items := make([]any, v.Slice().Len())
		for i, item := range v.Slice().All() {
			items[i] = f.jsonValue(column, item, depth+1)
		}
		return items
	case pcommon.ValueTypeMap:
		entries := make(map[string]any, v.Map().Len())
		for key, entry := range v.Map().All() {
			entries[f.valid(key)] = f.jsonValue(column, entry, depth+1)
		}
		return entries
	}
	return v.AsRaw()
}
