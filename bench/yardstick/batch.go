package main

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

const rateAttribute = "sampleRate"

// severities has the name of each four severity numbers, from 1.
var severities = []string{"trace", "debug", "info", "warn", "error", "fatal"}

// batch is some spans and their log records as OTLP, with one resource for each pod.
type batch struct {
	traces  ptrace.Traces
	logs    plog.Logs
	spans   int
	spanned int // spans, events and links
}

func newBatch(seed uint64, spans []span) batch {
	b := batch{traces: ptrace.NewTraces(), logs: plog.NewLogs(), spans: len(spans)}
	spansOf, logsOf := map[uint64]ptrace.SpanSlice{}, map[uint64]plog.LogRecordSlice{}
	for _, s := range spans {
		own := seeds{span: s.id, trace: s.trace, pod: s.pod, service: seed ^ s.host.nameHash}
		if _, ok := spansOf[s.pod]; !ok {
			resource := b.traces.ResourceSpans().AppendEmpty()
			s.describePod(resource.Resource(), own)
			spansOf[s.pod] = resource.ScopeSpans().AppendEmpty().Spans()
		}
		out := spansOf[s.pod].AppendEmpty()
		s.describe(out, own)
		b.spanned += 1 + out.Events().Len() + out.Links().Len()
		for n, seeds := range s.occurrences(s.logs, own, 3) {
			if _, ok := logsOf[s.pod]; !ok {
				resource := b.logs.ResourceLogs().AppendEmpty()
				s.describePod(resource.Resource(), own)
				logsOf[s.pod] = resource.ScopeLogs().AppendEmpty().LogRecords()
			}
			s.describeLog(logsOf[s.pod].AppendEmpty(), n, seeds)
		}
	}
	return b
}

func traceID(seed uint64) pcommon.TraceID {
	return pcommon.TraceID(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, seed), mix(seed)))
}

func spanID(id uint64) pcommon.SpanID { return pcommon.SpanID(binary.BigEndian.AppendUint64(nil, id)) }

func (s span) describePod(resource pcommon.Resource, own seeds) {
	resource.Attributes().PutStr("service.name", s.host.Name)
	own.span, own.trace = s.pod, s.pod
	own.put(resource.Attributes(), s.host.resource, false)
}

func (s span) describe(out ptrace.Span, own seeds) {
	out.SetTraceID(traceID(s.trace))
	out.SetSpanID(spanID(s.id))
	out.SetParentSpanID(spanID(s.parent))
	out.SetName(s.Name)
	out.SetKind(spanKinds[s.Kind])
	out.SetStartTimestamp(pcommon.Timestamp(s.start))
	out.SetEndTimestamp(pcommon.Timestamp(s.end))
	out.Status().SetCode(pick(s.failed, ptrace.StatusCodeError, ptrace.StatusCodeUnset))
	own.put(out.Attributes(), s.attributes, s.failed)
	s.putRate(out.Attributes())
	for n, seeds := range s.occurrences(s.events, own, 1) {
		event := out.Events().AppendEmpty()
		event.SetName(n.Name)
		event.SetTimestamp(s.moment(seeds))
		seeds.put(event.Attributes(), n.attributes, s.failed)
	}
	for n, seeds := range s.occurrences(s.links, own, 2) {
		link := out.Links().AppendEmpty()
		link.SetTraceID(traceID(seeds.span))
		link.SetSpanID(spanID(mix(seeds.span+1) | 1))
		seeds.put(link.Attributes(), n.attributes, s.failed)
	}
}

func (s span) describeLog(record plog.LogRecord, n note, seeds seeds) {
	record.SetTimestamp(s.moment(seeds))
	if !n.Untraced {
		record.SetTraceID(traceID(s.trace))
		record.SetSpanID(spanID(s.id))
	}
	seeds.put(record.Attributes(), n.attributes, s.failed)
	record.Attributes().RemoveIf(func(key string, v pcommon.Value) bool {
		switch key {
		case "body":
			v.CopyTo(record.Body())
		case "severity":
			record.SetSeverityNumber(plog.SeverityNumber(max(0, 1+4*slices.Index(severities, v.Str()))))
		default:
			return false
		}
		return true
	})
	s.putRate(record.Attributes())
}

func (s span) putRate(m pcommon.Map) {
	if s.rate > 1 {
		m.PutInt(rateAttribute, int64(s.rate))
	}
}

// moment is a time within the span.
func (s span) moment(seeds seeds) pcommon.Timestamp {
	return pcommon.Timestamp(s.start + int64(unit(seeds.span)*float64(s.end-s.start)))
}

// occurrences gives each event, link or log record of the span its own seeds. The salt tells the three kinds apart.
func (s span) occurrences(notes []note, own seeds, salt uint64) iter.Seq2[note, seeds] {
	return func(yield func(note, seeds) bool) {
		for i, n := range notes {
			h := mix(mix(s.id+salt) + uint64(i))
			if n.OnError && !s.failed || unit(h) >= cmp.Or(n.P, 1) {
				continue
			}
			for j := range 1 + mix(h)%uint64(max(n.Max, 1)) {
				if own.span = mix(h + 1 + j); !yield(n, own) {
					return
				}
			}
		}
	}
}
