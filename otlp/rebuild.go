package otlp

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

// storedRow is a row with the names of its fields.
type storedRow struct {
	*event.Row
	names       []string
	annotations []storedRow // of a span
}

func (r storedRow) find(column string) event.Value {
	for i := range r.Fields {
		if f := &r.Fields[i]; r.names[f.Name] == column && f.Tag.Role() == event.Builtin {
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
	key, hidden := strings.CutPrefix(r.names[f.Name], event.Hidden)
	if hidden {
		return strings.CutPrefix(key, prefixes[level])
	}
	return key, f.Tag.Role() == level
}

// Rebuild turns the rows of a trace back into its spans, in order of their start. Each list of batches
// is from one head or segment. Rows that are not part of a span, such as logs, are left out.
func Rebuild(rows [][]*event.Batch) (ptrace.Traces, error) {
	var spans []storedRow
	for _, batches := range rows {
		spans = append(spans, spansOf(batches)...)
	}
	slices.SortStableFunc(spans, func(a, b storedRow) int {
		if a.Time != b.Time {
			return cmp.Compare(a.Time, b.Time)
		}
		return strings.Compare(a.get(spanID).Str, b.get(spanID).Str)
	})
	b := rebuilder{traces: ptrace.NewTraces(), resources: map[string]ptrace.ResourceSpans{}, scopes: map[string]ptrace.ScopeSpans{}}
	for _, span := range spans {
		b.addSpan(span)
	}
	return b.traces, b.err
}

func spansOf(batches []*event.Batch) (spans []storedRow) {
	type family struct {
		spanID string
		twin   uint64
	}
	annotations := map[family][]storedRow{}
	for _, batch := range batches {
		for i := range batch.Rows {
			switch row := (storedRow{Row: &batch.Rows[i], names: batch.Names}); {
			case row.get(traceID).Kind() == event.Null: // an attribute of that name matched
			case row.Class == event.Span:
				spans = append(spans, row)
			case row.Class == event.Annotation:
				key := family{row.get(parentID).Str, row.find(event.Twin).Bits}
				annotations[key] = append(annotations[key], row)
			}
		}
	}
	for i, span := range spans {
		spans[i].annotations = annotations[family{span.get(spanID).Str, span.find(event.Twin).Bits}]
		slices.SortFunc(spans[i].annotations, func(a, b storedRow) int { return cmp.Compare(a.count(ordinal), b.count(ordinal)) })
	}
	return spans
}

type rebuilder struct {
	traces    ptrace.Traces
	resources map[string]ptrace.ResourceSpans
	scopes    map[string]ptrace.ScopeSpans
	err       error
}

// appendIdentity appends bytes that are equal for two rows only if they have the same resource, or scope.
func appendIdentity(dst []byte, row storedRow, level event.Role, builtins ...name) []byte {
	appendValue := func(key string, v event.Value) {
		dst = binary.AppendUvarint(encoding.AppendText(append(encoding.AppendText(dst, key), byte(v.Tag)), v.Str), v.Bits)
	}
	for _, column := range builtins {
		appendValue("", row.get(column))
	}
	for i := range row.Fields {
		if key, ok := row.attribute(&row.Fields[i], level); ok {
			appendValue(key, row.Fields[i].Value)
		}
	}
	return append(dst, event.Hidden...)
}

func (b *rebuilder) scopeOf(row storedRow) ptrace.ScopeSpans {
	identity := appendIdentity(nil, row, event.Resource, resourceSchema, droppedOfResource, hiddenEntities)
	resource, ok := b.resources[string(identity)]
	if !ok {
		resource = b.traces.ResourceSpans().AppendEmpty()
		b.resources[string(identity)] = resource
		resource.SetSchemaUrl(row.get(resourceSchema).Str)
		resource.Resource().SetDroppedAttributesCount(row.count(droppedOfResource))
		b.putAttributes(resource.Resource().Attributes(), row, event.Resource)
		b.decode(row.get(hiddenEntities), func(r *encoding.Reader) { readEntities(r, resource.Resource()) })
	}
	identity = appendIdentity(identity, row, event.Scope, scopeSchema, droppedOfScope, libraryName, libraryVersion)
	scope, ok := b.scopes[string(identity)]
	if !ok {
		scope = resource.ScopeSpans().AppendEmpty()
		b.scopes[string(identity)] = scope
		scope.SetSchemaUrl(row.get(scopeSchema).Str)
		scope.Scope().SetName(row.get(libraryName).Str)
		scope.Scope().SetVersion(row.get(libraryVersion).Str)
		scope.Scope().SetDroppedAttributesCount(row.count(droppedOfScope))
		b.putAttributes(scope.Scope().Attributes(), row, event.Scope)
	}
	return scope
}

func (b *rebuilder) decode(v event.Value, read func(*encoding.Reader)) {
	r := encoding.NewReader([]byte(v.Str))
	read(r)
	b.err = cmp.Or(b.err, r.Err())
}

func (b *rebuilder) putAttributes(into pcommon.Map, row storedRow, level event.Role) {
	for i := range row.Fields {
		f := &row.Fields[i]
		key, ok := row.attribute(f, level)
		if !ok {
			continue
		}
		v, repeated := into.GetOrPutEmpty(key)
		switch {
		case repeated:
		case f.Tag.Role() == event.Derived:
			b.decode(f.Value, func(r *encoding.Reader) { readVerbatim(r, v) })
		case f.Kind() == event.String:
			v.SetStr(f.Str)
		case f.Kind() == event.Int:
			v.SetInt(f.Int())
		case f.Kind() == event.Float:
			v.SetDouble(f.Float())
		default:
			v.SetBool(f.Bits != 0)
		}
	}
}

func (b *rebuilder) addSpan(row storedRow) {
	span := b.scopeOf(row).Spans().AppendEmpty()
	span.SetTraceID(row.traceID(traceID))
	span.SetSpanID(row.spanID(spanID))
	span.SetParentSpanID(row.spanID(parentID))
	span.TraceState().FromRaw(row.get(traceState).Str)
	span.SetName(row.get(rowName).Str)
	span.SetKind(ptrace.SpanKind(cmp.Or(row.count(hiddenKind), uint32(kindNumber(row.get(spanKind).Str)))))
	span.SetStartTimestamp(pcommon.Timestamp(row.Time))
	span.SetEndTimestamp(endOf(span.StartTimestamp(), row.get(durationMs).Float()))
	if end := row.get(hiddenEnd); end.Kind() != event.Null {
		span.SetEndTimestamp(pcommon.Timestamp(end.Bits))
	}
	span.Status().SetCode(ptrace.StatusCode(row.get(statusCode).Int()))
	span.Status().SetMessage(row.get(statusMessage).Str)
	span.SetFlags(row.count(hiddenFlags))
	span.SetDroppedAttributesCount(row.count(droppedAttributes))
	span.SetDroppedEventsCount(row.count(droppedEvents))
	span.SetDroppedLinksCount(row.count(droppedLinks))
	b.putAttributes(span.Attributes(), row, event.Own)
	for _, annotation := range row.annotations {
		if annotation.get(annotationType).Str == linkType {
			b.fillLink(span.Links().AppendEmpty(), annotation)
		} else {
			b.fillEvent(span.Events().AppendEmpty(), annotation)
		}
	}
}

func (b *rebuilder) fillEvent(e ptrace.SpanEvent, row storedRow) {
	e.SetName(row.get(rowName).Str)
	e.SetTimestamp(pcommon.Timestamp(row.Time))
	e.SetDroppedAttributesCount(row.count(droppedAttributes))
	b.putAttributes(e.Attributes(), row, event.Own)
}

func (b *rebuilder) fillLink(link ptrace.SpanLink, row storedRow) {
	link.SetTraceID(row.traceID(linkTraceID))
	link.SetSpanID(row.spanID(linkSpanID))
	link.TraceState().FromRaw(row.get(hiddenTraceState).Str)
	link.SetFlags(row.count(hiddenFlags))
	link.SetDroppedAttributesCount(row.count(droppedAttributes))
	b.putAttributes(link.Attributes(), row, event.Own)
}
