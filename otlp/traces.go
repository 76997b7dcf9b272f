package otlp

import (
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/backend/event"
)

// Traces flattens every span. None is refused.
func (f *Flattener) Traces(traces ptrace.Traces, emit Emit) Stats {
	f.beginRequest()
	f.row.rebuilt = true
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			if scope.Spans().Len() > 0 {
				f.beginOrigin(source{resource.Resource(), scope.Scope(), resource.SchemaUrl(), scope.SchemaUrl(), "trace"}, datasetOf(resource.Resource()))
			}
			for _, span := range scope.Spans().All() {
				var p parent
				f.fit(f.origin.room, maxRowFields, func() { p = f.addFamily(span) })
				if p.traceID != "" && p.spanID != "" {
					f.batch.Rows[0].Fingerprint = f.fingerprint(p.traceID, p.spanID)
				}
				emit(&f.batch, p.traceID)
			}
		}
	}
	return f.stats
}

// parent is what a span's events and links take from it.
type parent struct {
	ptrace.Span
	traceID, spanID string
	rate            float64
}

func (f *Flattener) addFamily(span ptrace.Span) parent {
	trace, id := span.TraceID(), span.SpanID()
	p := parent{Span: span, traceID: f.hexID(trace[:]), spanID: f.hexID(id[:])}
	rate := findRate(span.Attributes(), event.Own).or(f.origin.rate)
	if p.rate = rate.rate; rate.key == "" {
		p.rate = rateOfTraceState(span.TraceState().AsRaw())
	}
	// Where not all fit, links and events get at least half of the room each.
	links := min(span.Links().Len(), max(f.limits.annotations/2, f.limits.annotations-span.Events().Len()))
	events := min(span.Events().Len(), f.limits.annotations-links)

	f.beginRow()
	f.setSpanBuiltins(p)
	f.hideDropped(droppedEvents, span.DroppedEventsCount(), span.Events().Len()-events, "span.events")
	f.hideDropped(droppedLinks, span.DroppedLinksCount(), span.Links().Len()-links, "span.links")
	f.addAttributes(span.Attributes(), event.Own, rate.keyAt(event.Own))
	f.copyException(span.Events())
	f.endRow(event.Span, uint64(span.StartTimestamp()))
	for i := range events {
		f.addEvent(p, i)
	}
	for i := range links {
		f.addLink(p, i)
	}
	return p
}

func (f *Flattener) setSpanBuiltins(p parent) {
	parentSpan := p.ParentSpanID()
	f.setLabel(traceID, p.traceID)
	f.setLabel(spanID, p.spanID)
	f.setLabel(parentID, f.hexID(parentSpan[:]))
	f.setTextIfAny(traceState, p.TraceState().AsRaw())
	f.setText(rowName, p.Name())
	f.setLabel(spanKind, kindName(int(p.Kind())))
	if p.Kind() < 0 || int(p.Kind()) >= len(spanKinds) {
		f.hide(hiddenKind, uint32(p.Kind()))
	}
	start, end := p.StartTimestamp(), p.EndTimestamp()
	ms, valid := millisecondsBetween(start, end)
	f.set(durationMs, event.FloatValue(ms))
	if !valid || end == 0 {
		f.set(invalidDuration, event.BoolValue(true))
	}
	if endOf(start, ms) != end {
		f.add(hiddenEnd, event.IntValue(int64(end)), event.Builtin)
	}
	f.set(statusCode, event.IntValue(int64(p.Status().Code())))
	f.setTextIfAny(statusMessage, p.Status().Message())
	f.set(numEvents, event.IntValue(int64(p.Events().Len())))
	f.set(numLinks, event.IntValue(int64(p.Links().Len())))
	f.setInherited(p)
	f.hide(hiddenFlags, p.Flags())
	f.hide(droppedAttributes, p.DroppedAttributesCount())
}

func millisecondsBetween(start, end pcommon.Timestamp) (ms float64, valid bool) {
	if end < start {
		return 0, false
	}
	return float64(end-start) / 1e6, true
}

// endOf recovers a span's end from its duration. It is the start for a duration too long for that to be exact.
func endOf(start pcommon.Timestamp, ms float64) pcommon.Timestamp {
	if ns := math.Round(ms * 1e6); ns < 1<<50 {
		return start + pcommon.Timestamp(ns)
	}
	return start
}

func (f *Flattener) setInherited(p parent) {
	if p.Status().Code() == ptrace.StatusCodeError {
		f.set(isError, event.BoolValue(true))
	}
	f.setRate(p.rate)
}

func (f *Flattener) hideDropped(column name, bySender uint32, byUs int, what string) {
	if byUs > 0 {
		f.noteTruncated(what)
	}
	f.hide(column, uint32(min(int(bySender)+byUs, math.MaxUint32)))
}

var exceptionKeys = [...]string{"exception.message", "exception.type", "exception.stacktrace", "exception.escaped"}

// copyException gives the span each exception field that it lacks, from the first exception event that has it.
func (f *Flattener) copyException(events ptrace.SpanEventSlice) {
	for _, e := range events.All() {
		if e.Name() != "exception" {
			continue
		}
		for _, key := range exceptionKeys {
			if v, ok := e.Attributes().Get(key); ok && !f.isTaken(f.names.index(key)) {
				f.addColumns(f.names.index(key), v, event.Own, event.Derived, maxMapDepth)
			}
		}
	}
}

func (f *Flattener) beginAnnotation(p parent, kind string, position int) {
	f.beginRow()
	f.setLabel(traceID, p.traceID)
	f.setLabel(parentID, p.spanID)
	f.setText(parentName, p.Name())
	f.setLabel(annotationType, kind)
	f.setInherited(p)
	f.add(ordinal, event.IntValue(int64(position)), event.Builtin)
}

func (f *Flattener) addEvent(p parent, position int) {
	e := p.Events().At(position)
	f.beginAnnotation(p, spanEventType, position)
	f.setText(rowName, e.Name())
	ms, valid := millisecondsBetween(p.StartTimestamp(), e.Timestamp())
	f.set(sinceSpanStart, event.FloatValue(ms))
	if !valid {
		f.set(invalidSince, event.BoolValue(true))
	}
	f.hide(droppedAttributes, e.DroppedAttributesCount())
	f.addAttributes(e.Attributes(), event.Own, "")
	f.endRow(event.Annotation, uint64(e.Timestamp()))
}

func (f *Flattener) addLink(p parent, position int) {
	link := p.Links().At(position)
	trace, id := link.TraceID(), link.SpanID()
	f.beginAnnotation(p, linkType, position)
	f.setLabel(linkTraceID, f.hexID(trace[:]))
	f.setLabel(linkSpanID, f.hexID(id[:]))
	if state := link.TraceState().AsRaw(); state != "" {
		f.add(hiddenTraceState, f.textValue(hiddenTraceState, state), event.Builtin)
	}
	f.hide(hiddenFlags, link.Flags())
	f.hide(droppedAttributes, link.DroppedAttributesCount())
	f.addAttributes(link.Attributes(), event.Own, "")
	f.endRow(event.Annotation, uint64(p.StartTimestamp()))
}
