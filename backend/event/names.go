package event

import "strings"

// Columns that storage or queries treat specially. docs/events.md lists every built-in.
const (
	TraceID        = "trace.trace_id"
	SpanID         = "trace.span_id"
	ParentID       = "trace.parent_id"
	LinkTraceID    = "trace.link.trace_id"
	LinkSpanID     = "trace.link.span_id"
	Name           = "name"
	Duration       = "duration_ms"
	SpanKind       = "span.kind"
	AnnotationType = "meta.annotation_type"
)

// Hidden starts the name of a column that queries cannot see. It is not UTF-8, so no attribute has it.
const Hidden = "\xff"

// Hidden columns that storage or queries treat specially.
const (
	// Nanos is the row's time within its second.
	Nanos = Hidden + "nanos"
	// Weight is the sample rate, where it is not 1. An attribute can be named meta.sample_rate, but not this.
	Weight = Hidden + "weight"
	// Ordinal is the position of an event or link within its span, and is on no other row.
	Ordinal = Hidden + "ordinal"
	// Twin tells apart the spans of one head or segment that share a span id.
	// A span and its events and links have the same value, or none.
	Twin = Hidden + "twin"
	// Arrival is the second at which the row was received.
	Arrival = Hidden + "arrival"
)

// IsHidden reports whether queries cannot see the column.
func IsHidden(name string) bool { return strings.HasPrefix(name, Hidden) }

// Slug is the form of a dataset's name by which it is matched.
func Slug(dataset string) string { return strings.ToLower(dataset) }

// Selector is the slug that a request's dataset stands for, or "" if it is __all__.
func Selector(dataset string) string {
	if dataset == "__all__" {
		return ""
	}
	return Slug(dataset)
}

// IDDigits is the number of hex digits of an id column, and 0 for any other column.
func IDDigits(column string) int {
	switch column {
	case TraceID, LinkTraceID:
		return 32
	case SpanID, ParentID, LinkSpanID:
		return 16
	}
	return 0
}

// NormalizeID turns 1 to digits hex digits, in either case, into the form that is stored.
func NormalizeID(id string, digits int) (normal string, ok bool) {
	if id == "" || len(id) > digits || strings.Trim(id, "0123456789abcdefABCDEF") != "" {
		return "", false
	}
	return strings.Repeat("0", digits-len(id)) + strings.ToLower(id), true
}
