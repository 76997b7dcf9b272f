package otlp

import (
	"cmp"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

// The roles that an event's fields can play in a trace.
const (
	traceIDRole = iota
	spanIDRole
	parentIDRole
	linkTraceIDRole
	linkSpanIDRole
	nameRole
	kindRole
	durationRole
	annotationRole
	serviceRole
	roleCount
)

var roleNames = [roleCount]string{
	"trace_id", "span_id", "parent_id", "link_trace_id", "link_span_id", "name", "span_kind", "duration_ms", "annotation_type", "service_name",
}

// traceRoles has, for each role, the fields that may play it, in order of precedence.
type traceRoles [roleCount][]name

func (f *Flattener) traceRoles(definitions map[string]string) *traceRoles {
	roles := &traceRoles{
		{traceID}, {spanID}, {parentID}, {linkTraceID}, {linkSpanID}, {rowName}, {spanKind}, {durationMs}, {annotationType},
		{f.names.index(serviceKey), f.names.index("service_name")},
	}
	for role, key := range roleNames {
		if field := definitions[key]; field != "" {
			roles[role] = slices.Insert(roles[role], 0, f.columnOf(field))
		}
	}
	return roles
}

// playing gives the value of the first of the fields that the row has.
func (f *Flattener) playing(fields []name) event.Value {
	for _, column := range fields {
		if at := f.fieldAt(column); at >= 0 {
			return f.fields[f.row.start+at].As(event.Builtin)
		}
	}
	return event.Value{}
}

// endEvent ends an event's row. If it has a trace id, its trace fields become the built-ins that a span has.
func (f *Flattener) endEvent(record plog.LogRecord, roles *traceRoles) (trace string) {
	time := cmp.Or(record.Timestamp(), record.ObservedTimestamp())
	if storedID(f.playing(roles[traceIDRole]), traceID) == "" {
		f.vacate(traceID) // or all such events would be one trace
		f.endRow(event.Loose, uint64(time))
		return ""
	}
	var values [roleCount]event.Value
	for role, fields := range roles {
		values[role] = f.playing(fields)
	}
	trace, span, parent := f.promoteID(traceID, values[traceIDRole]), f.promoteID(spanID, values[spanIDRole]), f.promoteID(parentID, values[parentIDRole])
	f.promoteID(linkTraceID, values[linkTraceIDRole])
	f.promoteID(linkSpanID, values[linkSpanIDRole])
	if v := values[nameRole]; v.Kind() != event.Null {
		f.promote(rowName, event.StringValue(v.Text()), v)
	}
	if v := values[kindRole]; slices.Contains(spanKinds, v.Str) {
		f.promote(spanKind, v, v)
	}
	services := roles[serviceRole]
	f.setService(values[serviceRole].Text(), services[len(services)-2:]) // without the one that is defined

	class, duration := event.Loose, values[durationRole]
	if v := values[annotationRole]; v.Str == spanEventType || v.Str == linkType {
		// It does not follow its span in a record, so it is Loose there. Its ordinal makes it an annotation once it is stored.
		if f.promote(annotationType, v, v); parent != "" {
			f.add(ordinal, event.IntValue(int64(uint32(record.Timestamp()/1e6))), event.Builtin)
		}
	} else if duration.Number().IsFinite() {
		class = event.Span
		f.promoteDuration(duration)
	}
	// The time of arrival is no part of the content, or an event without a time would never be a duplicate.
	f.endRow(class, uint64(record.Timestamp()))
	if span != "" {
		f.batch.Rows[0].Fingerprint = f.fingerprint(trace, span)
	}
	f.batch.Rows[0].Time = uint64(time)
	return trace
}

// storedID gives "" for a value that stands for no id: null, a boolean, no text, or all zeros.
func storedID(v event.Value, column name) string {
	text := v.Text()
	if v.Kind() == event.Bool || text == "" {
		return ""
	}
	if digits := event.IDDigits(builtinNames[column]); len(text) != digits || !encoding.IsHex(text) {
		text = event.IDOf(text, digits)
	}
	if strings.TrimLeft(text, "0") == "" {
		return ""
	}
	return text
}

// promoteID makes a value the built-in id of a column. A field of that name that is no hex id stays beside it, under a prefix.
func (f *Flattener) promoteID(column name, v event.Value) string {
	id := storedID(v, column)
	if id == "" {
		f.vacate(column)
		return ""
	}
	if v.Str != id {
		if _, isHex := event.NormalizeID(v.Text(), len(id)); !isHex {
			v = event.Value{}
		}
	}
	f.promote(column, event.StringValue(id), v)
	return id
}

// promote sets a built-in. It takes the place of the row's field of that name if that is the value that it stands for.
func (f *Flattener) promote(column name, builtin, standsFor event.Value) {
	if at := f.fieldAt(column); at >= 0 && f.fields[f.row.start+at].As(event.Builtin) == standsFor {
		f.fields[f.row.start+at].Value = builtin
	} else {
		f.override(column, builtin)
	}
}

// promoteDuration gives a span a duration that is a number and not negative, as OTLP does.
func (f *Flattener) promoteDuration(v event.Value) {
	ms := v.Number()
	if ms.Float() < 0 {
		ms = event.IntValue(0)
		f.override(invalidDuration, event.BoolValue(true))
	} else if ms.IsWide() {
		ms = event.FloatValue(ms.Float())
	}
	if ms.Text() != v.Text() {
		v = event.Value{}
	}
	f.promote(durationMs, ms, v)
}

// setService makes the service that of the event's resource, unless a processor has given that one.
// A service that the usual fields do not show gets the column service.name, by which traces are searched.
func (f *Flattener) setService(service string, usual []name) {
	column, v := usual[0], event.StringValue(service).As(event.Resource)
	switch at := f.fieldAt(column); {
	case service == "" || f.names.states[column].origin == f.origin.number:
	case f.playing(usual).Text() != service:
		f.override(column, v)
	case at >= 0:
		f.fields[f.row.start+at].Value = v
	default:
		f.keep(serviceKey, v, event.Resource)
	}
}
