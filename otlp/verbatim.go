package otlp

import (
	"encoding/binary"
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata"

	"github.com/spanieldb/spaniel/backend/encoding"
)

// The first byte of a verbatim value. These numbers are stored.
const (
	verbatimEmpty = iota
	verbatimString
	verbatimInt
	verbatimDouble
	verbatimFalse
	verbatimTrue
	verbatimBytes
	verbatimSlice
	verbatimMap
)

// appendVerbatim appends a column's value in a form that keeps every type.
func (f *Flattener) appendVerbatim(dst []byte, column name, v pcommon.Value, depth int) []byte {
	if f.cutsNesting(column, v, depth) {
		return append(dst, verbatimEmpty)
	}
	switch v.Type() {
	case pcommon.ValueTypeStr:
		return encoding.AppendText(append(dst, verbatimString), toValid(v.Str()))
	case pcommon.ValueTypeInt:
		return binary.AppendVarint(append(dst, verbatimInt), v.Int())
	case pcommon.ValueTypeDouble:
		return binary.LittleEndian.AppendUint64(append(dst, verbatimDouble), math.Float64bits(v.Double()))
	case pcommon.ValueTypeBool:
		if v.Bool() {
			return append(dst, verbatimTrue)
		}
		return append(dst, verbatimFalse)
	case pcommon.ValueTypeBytes:
		return encoding.AppendText(append(dst, verbatimBytes), encoding.AsString(v.Bytes().AsRaw()))
	case pcommon.ValueTypeSlice:
		dst = encoding.AppendCount(append(dst, verbatimSlice), v.Slice().Len())
		for _, item := range v.Slice().All() {
			dst = f.appendVerbatim(dst, column, item, depth+1)
		}
		return dst
	case pcommon.ValueTypeMap:
		dst = encoding.AppendCount(append(dst, verbatimMap), v.Map().Len())
		for key, entry := range v.Map().All() {
			dst = f.appendVerbatim(encoding.AppendText(dst, toValid(key)), column, entry, depth+1)
		}
		return dst
	default:
		return append(dst, verbatimEmpty)
	}
}

func (b *rebuilder) readVerbatim(r *encoding.Reader, into pcommon.Value) {
	switch kind := r.AtMost(verbatimMap); kind {
	case verbatimString:
		into.SetStr(r.Text())
		b.add(0, into.Str())
	case verbatimInt:
		into.SetInt(r.Varint())
	case verbatimDouble:
		into.SetDouble(math.Float64frombits(r.Uint64()))
	case verbatimFalse, verbatimTrue:
		into.SetBool(kind == verbatimTrue)
	case verbatimBytes:
		into.SetEmptyBytes().FromRaw(r.Bytes(r.Count()))
		b.add((1 + 2*jsonCopies) * into.Bytes().Len()) // a copy, and base64
	case verbatimSlice:
		items := into.SetEmptySlice()
		for n := r.Count(); n > 0 && r.Err() == nil; n-- {
			b.add(valueBytes)
			b.readVerbatim(r, items.AppendEmpty())
		}
	case verbatimMap:
		b.readMap(r, into.SetEmptyMap())
	}
}

// readMap keeps the first of the entries that repeat a key. The Put methods of a map would search it for each.
func (b *rebuilder) readMap(r *encoding.Reader, into pcommon.Map) {
	var entries xpdata.MapBuilder
	seen := map[string]bool{}
	for n := r.Count(); n > 0 && r.Err() == nil; n-- {
		key := r.Text()
		if b.add(valueBytes, key); seen[key] {
			b.readVerbatim(r, pcommon.NewValueEmpty())
		} else {
			seen[key] = true
			b.readVerbatim(r, entries.AppendEmpty(key))
		}
	}
	entries.UnsafeIntoMap(into)
}
