package saved

import (
	"cmp"

	"github.com/spanieldb/spaniel/backend/event"
)

// DefaultDefinitions has, for each role that a column can play, the column that OTLP gives it. It must not be changed.
var DefaultDefinitions = map[string]string{
	"trace_id":        event.TraceID,
	"span_id":         event.SpanID,
	"parent_id":       event.ParentID,
	"name":            event.Name,
	"service_name":    "service.name",
	"duration_ms":     event.Duration,
	"span_kind":       event.SpanKind,
	"annotation_type": event.AnnotationType,
	"link_trace_id":   event.LinkTraceID,
	"link_span_id":    event.LinkSpanID,
	"error":           "error",
	"status":          "http.response.status_code",
	"route":           "http.route",
	"user":            "user.id",
	"log_severity":    "severity",
	"log_message":     "body",
}

// Definition is the column that plays a role in the dataset. The role is a key of DefaultDefinitions.
func (d Dataset) Definition(role string) string {
	return cmp.Or(d.Definitions[role], DefaultDefinitions[role])
}
