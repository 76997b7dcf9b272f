package otlp

import (
	"encoding/hex"
	"iter"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spanieldb/spaniel/backend/event"
)

// storedRow is a row as column.RowReader gives it, with the batch that has its names and origin.
type storedRow struct {
	*event.Row
	batch       *event.Batch
	annotations []storedRow // of a span
}

// all lists the fields of the row and of its origin, in order of name.
func (r storedRow) all() iter.Seq[*event.Field] {
	return func(yield func(*event.Field) bool) {
		for own, shared := r.Fields, r.batch.Origins[r.Origin].Fields; len(own)+len(shared) > 0; {
			if len(own) == 0 || len(shared) > 0 && shared[0].Name < own[0].Name {
				own, shared = shared, own
			}
			if !yield(&own[0]) {
				return
			}
			own = own[1:]
		}
	}
}

func (r storedRow) find(column string) event.Value {
	for i := range r.Fields {
		if f := &r.Fields[i]; r.batch.Names[f.Name] == column && f.Tag.Role() == event.Builtin {
			return f.Value
		}
	}
	return event.Value{}
}

func (r storedRow) get(column name) event.Value { return r.find(builtinNames[column]) }

func (r storedRow) count(column name) uint32 { return uint32(r.get(column).Bits) }

func (r storedRow) id(column name, into []byte) {
	if digits := r.get(column).Str; len(digits) == 2*len(into) {
		_, _ = hex.Decode(into, []byte(digits)) // a built-in id is hex
	}
}

func (r storedRow) traceID(column name) (id pcommon.TraceID) { r.id(column, id[:]); return id }
func (r storedRow) spanID(column name) (id pcommon.SpanID)   { r.id(column, id[:]); return id }

// attribute gives the key of the attribute at a level that a field stands for, if it does.
func (r storedRow) attribute(f *event.Field, level event.Role) (key string, ok bool) {
	key, hidden := strings.CutPrefix(r.batch.Names[f.Name], event.Hidden)
	if hidden {
		return strings.CutPrefix(key, prefixes[level])
	}
	return key, f.Tag.Role() == level
}
