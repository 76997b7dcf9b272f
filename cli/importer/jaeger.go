package importer

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/cli/client"
)

// The Collector's own translator is not used, since it renames attributes and makes errors of HTTP statuses.

type jaegerTrace struct {
	TraceID   string                    `json:"traceID"`
	Spans     []jaegerSpan              `json:"spans"`
	Processes map[string]*jaegerProcess `json:"processes"`
}

type jaegerProcess struct {
	Service string      `json:"serviceName"`
	Tags    []jaegerTag `json:"tags"`
}

type jaegerSpan struct {
	TraceID    string `json:"traceID"`
	SpanID     string `json:"spanID"`
	ParentID   string `json:"parentSpanID"`
	Name       string `json:"operationName"`
	Flags      uint32 `json:"flags"`
	References []struct {
		Type    string `json:"refType"`
		TraceID string `json:"traceID"`
		SpanID  string `json:"spanID"`
	} `json:"references"`
	Start    microseconds `json:"startTime"`
	Duration microseconds `json:"duration"`
	Tags     []jaegerTag  `json:"tags"`
	Logs     []struct {
		Time   microseconds `json:"timestamp"`
		Fields []jaegerTag  `json:"fields"`
	} `json:"logs"`
	ProcessID string         `json:"processID"`
	Process   *jaegerProcess `json:"process"`
}

// microseconds is exact in a float64 until the year 2255. Tools that rewrite JSON may spell it with an exponent.
type microseconds float64

func (m microseconds) nanoseconds() int64 {
	whole, fraction := math.Modf(float64(m))
	return int64(whole)*1000 + int64(math.Round(fraction*1000))
}

func (m microseconds) valid() bool { return m >= 0 && m < math.MaxInt64/1000 }

type jaegerTag struct {
	Key   string         `json:"key"`
	Type  string         `json:"type"`
	Value jsontext.Value `json:"value"`
}

func fromJaeger(text []byte) (ptrace.Traces, error) {
	var trace jaegerTrace
	traces := ptrace.NewTraces()
	if err := json.Unmarshal(text, &trace, lenient...); err != nil {
		if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
			err = fmt.Errorf("%s has a value of the wrong type", cmp.Or(string(wrong.JSONPointer), "it"))
		}
		return traces, fmt.Errorf("this is not a valid Jaeger trace: %w", err)
	}
	if trace.Spans == nil && !hasKey(text, "spans") {
		return traces, errors.New("this is not a Jaeger trace: it has no spans")
	}
	type origin struct {
		process *jaegerProcess
		scope   scope
	}
	resources, spansOf := map[*jaegerProcess]ptrace.ResourceSpans{}, map[origin]ptrace.SpanSlice{}
	for i, source := range trace.Spans {
		process := cmp.Or(trace.Processes[source.ProcessID], source.Process)
		if process == nil {
			return traces, fmt.Errorf("spans[%d]: its process %q is not in processes", i, source.ProcessID)
		}
		span := ptrace.NewSpan()
		source.TraceID = cmp.Or(source.TraceID, trace.TraceID)
		if err := source.copyTo(span); err != nil {
			return traces, fmt.Errorf("spans[%d]: %w", i, err)
		}
		from := origin{process, copySpanTags(source.Tags, span)}
		if _, known := resources[process]; !known {
			resources[process] = traces.ResourceSpans().AppendEmpty()
			process.copyTo(resources[process].Resource())
		}
		if _, known := spansOf[from]; !known {
			list := resources[process].ScopeSpans().AppendEmpty()
			list.Scope().SetName(from.scope.name)
			list.Scope().SetVersion(from.scope.version)
			spansOf[from] = list.Spans()
		}
		span.MoveTo(spansOf[from].AppendEmpty())
	}
	return traces, nil
}

func (p *jaegerProcess) copyTo(resource pcommon.Resource) {
	copyTags(p.Tags, resource.Attributes(), func(jaegerTag) bool { return false })
	if p.Service != "" {
		resource.Attributes().PutStr("service.name", p.Service)
	}
}

// copyTo copies all but the tags. The first CHILD_OF reference within the trace is the parent, and the others are links.
func (s *jaegerSpan) copyTo(span ptrace.Span) error {
	var traceID pcommon.TraceID
	var spanID, parentID pcommon.SpanID
	if err := cmp.Or(decodeID(traceID[:], s.TraceID), decodeID(spanID[:], s.SpanID), decodeID(parentID[:], cmp.Or(s.ParentID, "0"))); err != nil {
		return err
	} else if !s.Start.valid() {
		return fmt.Errorf("startTime %.0f is not in microseconds since 1970", s.Start)
	}
	for _, reference := range s.References {
		var toTrace pcommon.TraceID
		var toSpan pcommon.SpanID
		if err := cmp.Or(decodeID(toTrace[:], cmp.Or(reference.TraceID, s.TraceID)), decodeID(toSpan[:], reference.SpanID)); err != nil {
			return err
		}
		if reference.Type == "CHILD_OF" && toTrace == traceID && (parentID.IsEmpty() || parentID == toSpan) {
			parentID = toSpan
			continue
		}
		link := span.Links().AppendEmpty()
		link.SetTraceID(toTrace)
		link.SetSpanID(toSpan)
		link.Attributes().PutStr("opentracing.ref_type", strings.ToLower(reference.Type))
	}
	const sampled = 1
	span.SetTraceID(traceID)
	span.SetSpanID(spanID)
	span.SetParentSpanID(parentID)
	span.SetName(s.Name)
	span.SetFlags(s.Flags & sampled)
	span.SetStartTimestamp(pcommon.Timestamp(s.Start.nanoseconds()))
	if s.Duration.valid() { // Jaeger writes a negative one as a huge one. A span with no end is marked as invalid.
		span.SetEndTimestamp(span.StartTimestamp() + pcommon.Timestamp(s.Duration.nanoseconds()))
	}
	for _, log := range s.Logs {
		if !log.Time.valid() {
			return fmt.Errorf("a log's timestamp %.0f is not in microseconds since 1970", log.Time)
		}
		e := span.Events().AppendEmpty()
		e.SetTimestamp(pcommon.Timestamp(log.Time.nanoseconds()))
		copyTags(log.Fields, e.Attributes(), func(t jaegerTag) bool {
			names := t.Key == "event" && e.Name() == ""
			if names {
				e.SetName(client.Text(t.Value))
			}
			return names
		})
	}
	return nil
}

func decodeID(into []byte, id string) error {
	digits, ok := event.NormalizeID(id, hex.EncodedLen(len(into)))
	if !ok {
		return fmt.Errorf("the id %.40q is not 1 to %d hex digits", id, hex.EncodedLen(len(into)))
	}
	_, err := hex.Decode(into, []byte(digits))
	return err
}

type scope struct{ name, version string }

var (
	spanKinds = map[string]ptrace.SpanKind{
		"internal": ptrace.SpanKindInternal, "server": ptrace.SpanKindServer, "client": ptrace.SpanKindClient,
		"producer": ptrace.SpanKindProducer, "consumer": ptrace.SpanKindConsumer,
	}
	statusCodes = map[string]ptrace.StatusCode{"OK": ptrace.StatusCodeOk, "ERROR": ptrace.StatusCodeError}
)

// copySpanTags makes attributes of the tags, but for those that stand for a field of the span or its scope.
func copySpanTags(tags []jaegerTag, span ptrace.Span) (s scope) {
	copyTags(tags, span.Attributes(), func(t jaegerTag) (taken bool) {
		switch t.Key {
		case "span.kind":
			kind, known := spanKinds[strings.ToLower(client.Text(t.Value))]
			span.SetKind(cmp.Or(kind, span.Kind()))
			return known
		case "error":
			if t.Type == "string" || client.Text(t.Value) != "true" {
				return false
			}
			span.Status().SetCode(ptrace.StatusCodeError)
		case "otel.status_code":
			code, known := statusCodes[strings.ToUpper(client.Text(t.Value))]
			span.Status().SetCode(max(code, span.Status().Code()))
			return known
		case "otel.status_description":
			span.Status().SetMessage(client.Text(t.Value))
		case "w3c.tracestate":
			span.TraceState().FromRaw(client.Text(t.Value))
		case "otel.scope.name", "otel.library.name":
			s.name = client.Text(t.Value)
		case "otel.scope.version", "otel.library.version":
			s.version = client.Text(t.Value)
		default:
			return false
		}
		return true
	})
	return s
}

// copyTags copies the tags that take does not take.
func copyTags(tags []jaegerTag, attributes pcommon.Map, take func(jaegerTag) bool) {
	var kept xpdata.MapBuilder
	kept.EnsureCapacity(len(tags))
	for _, t := range tags {
		if !take(t) {
			t.copyTo(kept.AppendEmpty(t.Key))
		}
	}
	kept.UnsafeIntoMap(attributes)
}

// copyTo gives the value the tag's type, or without one that of its JSON. What is not of its type stays text.
func (t jaegerTag) copyTo(value pcommon.Value) {
	text, kind := client.Text(t.Value), strings.ToLower(t.Type)
	untyped := kind == "" && t.Value.Kind() != '"'
	if (kind == "bool" || untyped) && (text == "true" || text == "false") {
		value.SetBool(text == "true")
		return
	}
	if kind == "int64" || untyped {
		if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
			value.SetInt(whole)
			return
		}
	}
	if kind == "float64" || untyped {
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			value.SetDouble(number)
			return
		}
	}
	if kind == "binary" {
		if raw, err := base64.StdEncoding.DecodeString(text); err == nil {
			value.SetEmptyBytes().FromRaw(raw)
			return
		}
	}
	value.SetStr(text)
}
