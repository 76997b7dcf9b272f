package jaeger

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Tags that stand for fields of an OTLP span or scope.
const (
	errorTag        = "error"
	statusCodeTag   = "otel.status_code"
	statusTextTag   = "otel.status_description"
	scopeNameTag    = "otel.scope.name"
	scopeVersionTag = "otel.scope.version"
	traceStateTag   = "w3c.tracestate"
	kindTag         = "span.kind"
)

type v1Span struct {
	TraceID    string        `json:"traceID"`
	SpanID     string        `json:"spanID"`
	Flags      uint32        `json:"flags,omitempty"`
	Name       string        `json:"operationName"`
	References []v1Reference `json:"references"`
	StartTime  uint64        `json:"startTime"`
	Duration   uint64        `json:"duration"`
	Tags       []v1Tag       `json:"tags"`
	Logs       []v1Log       `json:"logs"`
	ProcessID  string        `json:"processID"`
	Warnings   []string      `json:"warnings"`
}

type v1Reference struct {
	Type    string `json:"refType"`
	TraceID string `json:"traceID"`
	SpanID  string `json:"spanID"`
}

type v1Log struct {
	Timestamp uint64  `json:"timestamp"`
	Fields    []v1Tag `json:"fields"`
}

type v1Tag struct {
	Key   string `json:"key"`
	Type  string `json:"type"`
	Value any    `json:"value"`
}

type v1Process struct {
	ServiceName string  `json:"serviceName"`
	Tags        []v1Tag `json:"tags"`
}

// v1Trace writes a trace in the older JSON. Its processes come after the spans, when all are known.
type v1Trace struct {
	reply     *reply
	processes []string       // as JSON
	indexOf   map[string]int // in processes
}

func (c *call) beginV1Trace(id string) traceWriter {
	c.reply.item().text(`{"traceID":"` + id + `","spans":[`)
	return &v1Trace{reply: &c.reply, indexOf: map[string]int{}}
}

func processID(index int) string { return "p" + strconv.Itoa(index+1) }

func (t *v1Trace) add(piece ptrace.Traces, keep func(bytes int) error) error {
	for _, resource := range piece.ResourceSpans().All() {
		process, err := t.addProcess(resource.Resource(), keep)
		if err != nil {
			return err
		}
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				if t.reply.item().value(toV1Span(span, scope.Scope(), process)); t.reply.err != nil {
					return t.reply.err
				}
			}
		}
	}
	return nil
}

func (t *v1Trace) addProcess(resource pcommon.Resource, keep func(bytes int) error) (id string, _ error) {
	const entryBytes = 96
	process := v1Process{ServiceName: serviceOf(resource), Tags: []v1Tag{}}
	for key, value := range resource.Attributes().All() {
		if key != serviceColumn {
			process.Tags = append(process.Tags, toV1Tag(key, value))
		}
	}
	text, err := json.Marshal(process)
	if err != nil {
		return "", err
	}
	index, known := t.indexOf[string(text)]
	if !known {
		if err := keep(entryBytes + len(text)); err != nil {
			return "", err
		}
		index, t.processes = len(t.processes), append(t.processes, string(text))
		t.indexOf[t.processes[index]] = index
	}
	return processID(index), nil
}

func (t *v1Trace) end() {
	t.reply.text(`],"processes":{`)
	for i, process := range t.processes {
		t.reply.item().value(processID(i)).text(":").text(process)
	}
	t.reply.text(`},"warnings":null}`)
}

// The String methods of ids give nothing for zeros.
func hexTraceID(id pcommon.TraceID) string { return hex.EncodeToString(id[:]) }
func hexSpanID(id pcommon.SpanID) string   { return hex.EncodeToString(id[:]) }

func microseconds(t pcommon.Timestamp) uint64 { return uint64(t) / 1000 }

func toV1Span(span ptrace.Span, scope pcommon.InstrumentationScope, process string) *v1Span {
	const sampled = 1
	start := span.StartTimestamp()
	s := &v1Span{
		TraceID: hexTraceID(span.TraceID()), SpanID: hexSpanID(span.SpanID()), Flags: span.Flags() & sampled, Name: span.Name(),
		StartTime: microseconds(start), Duration: microseconds(max(span.EndTimestamp(), start) - start), ProcessID: process,
		References: toV1References(span), Tags: toV1Tags(span, scope), Logs: make([]v1Log, 0, span.Events().Len()),
	}
	for _, e := range span.Events().All() {
		log := v1Log{Timestamp: microseconds(e.Timestamp()), Fields: []v1Tag{}}
		if _, named := e.Attributes().Get("event"); !named {
			log.Fields = appendText(log.Fields, "event", e.Name())
		}
		log.Fields = appendAttributes(log.Fields, e.Attributes())
		s.Logs = append(s.Logs, log)
	}
	return s
}

// toV1References has the parent first, and always as CHILD_OF, which is the only way in which Grafana finds it.
func toV1References(span ptrace.Span) []v1Reference {
	references := []v1Reference{}
	if parent := span.ParentSpanID(); !parent.IsEmpty() {
		references = append(references, v1Reference{"CHILD_OF", hexTraceID(span.TraceID()), hexSpanID(parent)})
	}
	for _, link := range span.Links().All() {
		kind := "FOLLOWS_FROM"
		if v, ok := link.Attributes().Get("opentracing.ref_type"); ok && v.Str() == "child_of" {
			kind = "CHILD_OF"
		}
		if link.SpanID().IsEmpty() || link.SpanID() != span.ParentSpanID() || link.TraceID() != span.TraceID() {
			references = append(references, v1Reference{kind, hexTraceID(link.TraceID()), hexSpanID(link.SpanID())})
		}
	}
	return references
}

var statusNames = map[ptrace.StatusCode]string{ptrace.StatusCodeOk: "OK", ptrace.StatusCodeError: "ERROR"}

func toV1Tags(span ptrace.Span, scope pcommon.InstrumentationScope) []v1Tag {
	tags := appendText(appendText([]v1Tag{}, scopeNameTag, scope.Name()), scopeVersionTag, scope.Version())
	tags = appendAttributes(appendAttributes(tags, scope.Attributes()), span.Attributes())
	if kind := span.Kind(); kind != ptrace.SpanKindUnspecified {
		tags = appendText(tags, kindTag, strings.ToLower(kind.String()))
	}
	tags = appendText(tags, statusCodeTag, statusNames[span.Status().Code()])
	if span.Status().Code() == ptrace.StatusCodeError {
		tags = append(tags, v1Tag{errorTag, "bool", true})
	}
	return appendText(appendText(tags, statusTextTag, span.Status().Message()), traceStateTag, span.TraceState().AsRaw())
}

// appendText adds a tag unless it would be empty.
func appendText(tags []v1Tag, key, text string) []v1Tag {
	if text == "" {
		return tags
	}
	return append(tags, v1Tag{key, "string", text})
}

func appendAttributes(tags []v1Tag, attributes pcommon.Map) []v1Tag {
	for key, value := range attributes.All() {
		tags = append(tags, toV1Tag(key, value))
	}
	return tags
}

func toV1Tag(key string, v pcommon.Value) v1Tag {
	const maxExact = 1<<53 - 1 // in JavaScript
	switch v.Type() {
	case pcommon.ValueTypeBool:
		return v1Tag{key, "bool", v.Bool()}
	case pcommon.ValueTypeInt:
		if v.Int() > maxExact || v.Int() < -maxExact {
			return v1Tag{key, "int64", v.AsString()}
		}
		return v1Tag{key, "int64", v.Int()}
	case pcommon.ValueTypeDouble:
		if f := v.Double(); math.IsNaN(f) || math.IsInf(f, 0) { // JSON has no such numbers
			return v1Tag{key, "string", strconv.FormatFloat(f, 'g', -1, 64)}
		}
		return v1Tag{key, "float64", v.Double()}
	case pcommon.ValueTypeBytes:
		return v1Tag{key, "binary", v.AsString()}
	}
	return v1Tag{key, "string", v.AsString()}
}
