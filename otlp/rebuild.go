package otlp

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata"

	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

// Rebuild turns the rows of a trace back into its spans, in order of their start. Each list of batches
// is from one head or segment. Rows that are not part of a span, such as logs, are left out.
// It tells charge of the memory that the spans and their JSON take, and stops at its first error.
func Rebuild(rows [][]*event.Batch, charge func(bytes int) error) (ptrace.Traces, error) {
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
	b := rebuilder{
		footprint: footprint{charge: charge}, traces: ptrace.NewTraces(),
		resources: map[string]ptrace.ResourceSpans{}, scopes: map[string]ptrace.ScopeSpans{},
	}
	for i := 0; i < len(spans) && b.err == nil; i++ {
		b.addSpan(spans[i])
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
			switch row := (storedRow{Row: &batch.Rows[i], batch: batch}); {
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
	footprint
	traces    ptrace.Traces
	resources map[string]ptrace.ResourceSpans // by identity
	scopes    map[string]ptrace.ScopeSpans
	identity  []byte
	keys      []string // of the attributes that are being put
}

// identify adds bytes to b.identity that are equal for two rows only if they have the same resource, or scope.
func (b *rebuilder) identify(row storedRow, level event.Role, builtins ...name) {
	appendValue := func(key string, v event.Value) {
		b.identity = binary.AppendUvarint(encoding.AppendText(append(encoding.AppendText(b.identity, key), byte(v.Tag)), v.Str), v.Bits)
	}
	for _, column := range builtins {
		appendValue("", row.get(column))
	}
	for f := range row.all() {
		if key, ok := row.attribute(f, level); ok {
			appendValue(key, f.Value)
		}
	}
	b.identity = append(b.identity, event.Hidden...)
}

func (b *rebuilder) scopeOf(row storedRow) ptrace.ScopeSpans {
	b.identity = b.identity[:0]
	b.identify(row, event.Resource, resourceSchema, droppedOfResource, hiddenEntities)
	resource, ok := b.resources[string(b.identity)]
	if !ok {
		b.add(itemBytes+len(b.identity), row.get(resourceSchema).Str, row.get(hiddenEntities).Str)
		resource = b.traces.ResourceSpans().AppendEmpty()
		b.resources[string(b.identity)] = resource
		resource.SetSchemaUrl(row.get(resourceSchema).Str)
		resource.Resource().SetDroppedAttributesCount(row.count(droppedOfResource))
		b.putAttributes(resource.Resource().Attributes(), row, event.Resource)
		b.decode(row.get(hiddenEntities), func(r *encoding.Reader) { readEntities(r, resource.Resource()) })
	}
	b.identify(row, event.Scope, scopeSchema, droppedOfScope, libraryName, libraryVersion)
	scope, ok := b.scopes[string(b.identity)]
	if !ok {
		b.add(itemBytes+len(b.identity), row.get(scopeSchema).Str, row.get(libraryName).Str, row.get(libraryVersion).Str)
		scope = resource.ScopeSpans().AppendEmpty()
		b.scopes[string(b.identity)] = scope
		scope.SetSchemaUrl(row.get(scopeSchema).Str)
		scope.Scope().SetName(row.get(libraryName).Str)
		scope.Scope().SetVersion(row.get(libraryVersion).Str)
		scope.Scope().SetDroppedAttributesCount(row.count(droppedOfScope))
		b.putAttributes(scope.Scope().Attributes(), row, event.Scope)
	}
	return scope
}

func (b *rebuilder) decode(v event.Value, read func(*encoding.Reader)) {
	b.add(len(v.Str))
	r := encoding.NewReader([]byte(v.Str))
	read(r)
	b.err = cmp.Or(b.err, r.Err())
}

// putAttributes fills an empty map, whose own Put methods would search it for each key.
func (b *rebuilder) putAttributes(into pcommon.Map, row storedRow, level event.Role) {
	var attributes xpdata.MapBuilder
	b.keys = b.keys[:0]
	for f := range row.all() {
		key, ok := row.attribute(f, level)
		if !ok || b.err != nil {
			continue
		}
		// Only a hidden column can repeat a key. Those come after the others, whose keys are in order.
		if !event.IsHidden(row.batch.Names[f.Name]) {
			b.keys = append(b.keys, key)
		} else if _, repeated := slices.BinarySearch(b.keys, key); repeated {
			continue
		}
		b.add(valueBytes, key)
		switch v := attributes.AppendEmpty(key); {
		case f.Tag.Role() == event.Derived:
			b.decode(f.Value, func(r *encoding.Reader) { b.readVerbatim(r, v) })
		case f.Kind() == event.String:
			b.add(0, f.Str)
			v.SetStr(f.Str)
		case f.Kind() == event.Int:
			v.SetInt(f.Int())
		case f.Kind() == event.Float:
			v.SetDouble(f.Float())
		default:
			v.SetBool(f.Bits != 0)
		}
	}
	attributes.UnsafeIntoMap(into)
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
	b.add(itemBytes, span.Name(), span.Status().Message(), span.TraceState().AsRaw())
	b.putAttributes(span.Attributes(), row, event.Own)
	for _, annotation := range row.annotations {
		if b.add(itemBytes, annotation.get(rowName).Str, annotation.get(hiddenTraceState).Str); b.err != nil {
			return
		}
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
