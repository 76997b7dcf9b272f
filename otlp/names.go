// Package otlp turns OTLP spans and logs into wide events, and a trace's events back into OTLP.
// docs/events.md describes the columns.
package otlp

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

// name is a column's index in a Flattener's batch. Those of the built-ins are fixed.
type name = uint32

var builtinNames []string

func builtin(column string) name {
	builtinNames = append(builtinNames, column)
	return name(len(builtinNames) - 1)
}

var (
	traceID         = builtin(event.TraceID)
	spanID          = builtin(event.SpanID)
	parentID        = builtin(event.ParentID)
	traceState      = builtin("trace.trace_state")
	linkTraceID     = builtin(event.LinkTraceID)
	linkSpanID      = builtin(event.LinkSpanID)
	rowName         = builtin(event.Name)
	parentName      = builtin("parent_name")
	durationMs      = builtin(event.Duration)
	spanKind        = builtin(event.SpanKind)
	statusCode      = builtin("status_code")
	statusMessage   = builtin("status_message")
	isError         = builtin("error")
	numEvents       = builtin("span.num_events")
	numLinks        = builtin("span.num_links")
	severity        = builtin("severity")
	severityCode    = builtin("severity_code")
	severityText    = builtin("severity_text")
	logFlags        = builtin("flags")
	logBody         = builtin("body")
	eventName       = builtin("event.name")
	libraryName     = builtin("library.name")
	libraryVersion  = builtin("library.version")
	resourceSchema  = builtin("resource.schema_url")
	scopeSchema     = builtin("scope.schema_url")
	instrumentation = builtin("telemetry.instrumentation_library")
	signalType      = builtin("meta.signal_type")
	annotationType  = builtin(event.AnnotationType)
	sinceSpanStart  = builtin("meta.time_since_span_start_ms")
	invalidSince    = builtin("meta.invalid_time_since_span_start")
	invalidDuration = builtin("meta.invalid_duration")
	sampleRate      = builtin("meta.sample_rate")
	truncated       = builtin("meta.truncated")

	weight  = builtin(event.Weight)
	ordinal = builtin(event.Ordinal)

	// What only rebuilding a trace needs. Each is absent where it is zero or follows from other columns.
	hiddenEnd         = builtin(event.Hidden + "end")
	hiddenKind        = builtin(event.Hidden + "kind")
	hiddenFlags       = builtin(event.Hidden + "flags")
	hiddenTraceState  = builtin(event.Hidden + "trace_state")
	hiddenEntities    = builtin(event.Hidden + "entities")
	droppedAttributes = builtin(event.Hidden + "dropped.attributes")
	droppedEvents     = builtin(event.Hidden + "dropped.events")
	droppedLinks      = builtin(event.Hidden + "dropped.links")
	droppedOfScope    = builtin(event.Hidden + "dropped.scope")
	droppedOfResource = builtin(event.Hidden + "dropped.resource")
)

// Values of meta.annotation_type.
const (
	spanEventType = "span_event"
	linkType      = "link"
)

var spanKinds = []string{"unspecified", "internal", "server", "client", "producer", "consumer"}

// prefixes has, by level, what goes before the key of an attribute whose name is taken.
// With event.Hidden before it, it also names the column that keeps an attribute for rebuilding.
var prefixes = [...]string{event.Own: "attribute.", event.Scope: "scope.", event.Resource: "resource."}

const guessBits = 11

// nameTable numbers column names, and tracks which of them the open row and its origin have.
type nameTable struct {
	list    []string
	indexOf map[string]name
	states  []nameState
	// guesses has the name that last had a key's length, middle and end.
	guesses [1 << guessBits]uint16
	// spelled has the text of the latest names side by side, so that comparing with them touches little memory.
	spelled []byte
}

type nameState struct {
	hash uint64 // odd, so that its multiples differ
	// The numbers of the last row and origin that had the name, and its place among that origin's fields.
	row, origin uint64
	inOrigin    int
}

func newNameTable() nameTable {
	t := nameTable{indexOf: map[string]name{}}
	for _, column := range builtinNames {
		t.index(column)
	}
	return t
}

// guess gives the index of a name that the table has, and which is therefore clean.
func (t *nameTable) guess(column string) (index name, ok bool) {
	sketch := uint64(len(column))
	if b := encoding.AsBytes(column); len(b) >= 8 {
		sketch += binary.LittleEndian.Uint64(b[len(b)/2-4:]) + bits.RotateLeft64(binary.LittleEndian.Uint64(b[len(b)-8:]), 29)
	} else if len(b) > 0 {
		sketch += uint64(b[0])<<8 | uint64(b[len(b)/2])<<16 | uint64(b[len(b)-1])<<24
	}
	guess := &t.guesses[sketch*0x9e3779b97f4a7c15>>(64-guessBits)]
	if index = name(*guess); t.list[index] != column {
		if index, ok = t.indexOf[column]; !ok {
			return 0, false
		}
		*guess = uint16(index)
	}
	return index, !event.IsHidden(column)
}

func (t *nameTable) index(column string) name {
	index, ok := t.indexOf[column]
	if !ok {
		const slabBytes = 4096
		if len(t.spelled)+len(column) > cap(t.spelled) {
			t.spelled = make([]byte, 0, max(slabBytes, len(column)))
		}
		t.spelled = append(t.spelled, column...)
		index, column = name(len(t.list)), encoding.AsString(t.spelled[len(t.spelled)-len(column):])
		t.indexOf[column], t.list = index, append(t.list, column)
		t.states = append(t.states, nameState{hash: xxh3.HashString(column) | 1})
	}
	return index
}

func kindName(kind int) string {
	if kind < 0 || kind >= len(spanKinds) {
		kind = 0
	}
	return spanKinds[kind]
}

func kindNumber(name string) int { return max(slices.Index(spanKinds, name), 0) }
