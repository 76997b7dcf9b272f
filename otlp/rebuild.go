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

// OutlineColumns is enough to rebuild each span's ids, name, times and status code, and its resource's service.name.
var OutlineColumns = []string{
	event.TraceID, event.SpanID, event.ParentID, event.Name, event.Nanos, event.Duration, builtinNames[hiddenEnd], builtinNames[statusCode],
	"service.name", event.Hidden + prefixes[event.Resource] + "service.name",
}

// pieceBytes is how much may follow the first span of a piece, which often brings the only resource.
const pieceBytes = 2 << 20

// Rebuild turns rows back into spans, by the rank of their trace id and then in order of their start. Each list of batches
// is from one head or segment. Rows that are not part of a span, such as logs, are left out.
// It hands the spans to emit in pieces of modest size, each of one trace. It tells charge of the memory that a piece
// and its JSON take, gives that back after emit, and stops at the first error of either.
func Rebuild(rows [][]*event.Batch, ranks map[string]int, charge func(bytes int) error, emit func(ptrace.Traces) error) error {
	type rankedSpan struct {
		storedRow
		rank int
	}
	var spans []rankedSpan
	for _, span := range spansOf(rows) {
		spans = append(spans, rankedSpan{span, ranks[span.get(traceID).Str]})
	}
	slices.SortStableFunc(spans, func(a, b rankedSpan) int {
		if order := cmp.Or(a.rank-b.rank, cmp.Compare(a.Time, b.Time)); order != 0 {
			return order
		}
		return strings.Compare(a.get(spanID).Str, b.get(spanID).Str)
	})
	for len(spans) > 0 {
		charged, rank := 0, spans[0].rank
		b := rebuilder{traces: ptrace.NewTraces(), resources: map[string]ptrace.ResourceSpans{}, scopes: map[string]ptrace.ScopeSpans{}}
		b.charge = func(bytes int) error {
			charged += bytes
			return charge(bytes)
		}
		b.addSpan(spans[0].storedRow)
		full := charged + pieceBytes
		for spans = spans[1:]; len(spans) > 0 && spans[0].rank == rank && charged < full && b.err == nil; spans = spans[1:] {
			b.addSpan(spans[0].storedRow)
		}
		if b.err == nil {
			b.err = emit(b.traces)
		}
		if err := cmp.Or(b.err, charge(-charged)); err != nil {
			return err
		}
	}
	return nil
}

// spansOf gives each span the events and links that came with it. Those that were sent apart from any span,
// as the Events API does, go to the first that has their span's id.
func spansOf(rows [][]*event.Batch) (spans []storedRow) {
	type ids struct{ trace, span string }
	type family struct {
		ids
		source int
		twin   uint64
	}
	var annotations []storedRow
	var families []family // of the annotations
	byFamily, byIDs := map[family]int{}, map[ids]int{}
	for source, batches := range rows {
		for _, batch := range batches {
			for i := range batch.Rows {
				row := storedRow{Row: &batch.Rows[i], batch: batch}
				switch f := (family{ids{trace: row.get(traceID).Str}, source, row.find(event.Twin).Bits}); {
				case f.trace == "": // an attribute of that name matched
				case row.Class == event.Span:
					f.span = row.get(spanID).Str
					if _, ok := byIDs[f.ids]; !ok {
						byIDs[f.ids] = len(spans)
					}
					byFamily[f], spans = len(spans), append(spans, row)
				case row.Class == event.Annotation:
					f.span = row.get(parentID).Str
					annotations, families = append(annotations, row), append(families, f)
				}
			}
		}
	}
	for i, f := range families {
		span, ok := byFamily[f]
		if !ok {
			span, ok = byIDs[f.ids]
		}
		if ok {
			spans[span].annotations = append(spans[span].annotations, annotations[i])
		}
	}
	for _, span := range spans {
		slices.SortStableFunc(span.annotations, func(a, b storedRow) int { return cmp.Compare(a.count(ordinal), b.count(ordinal)) })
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
