package jaeger

import (
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

type spanCounts struct {
	Spans  int `json:"spanCount"`
	Errors int `json:"errorSpanCount"`
}

func (c *spanCounts) count(span ptrace.Span) {
	if c.Spans++; span.Status().Code() == ptrace.StatusCodeError {
		c.Errors++
	}
}

type serviceSummary struct {
	Name string `json:"name"`
	spanCounts
}

// summary writes what the UI's list of results shows of a trace.
type summary struct {
	TraceID       string `json:"traceId"`
	RootService   string `json:"rootServiceName"`
	RootOperation string `json:"rootOperationName"`
	Start         uint64 `json:"minStartTimeUnixNano,string"`
	End           uint64 `json:"maxEndTimeUnixNano,string"`
	spanCounts
	Orphans  int              `json:"orphanSpanCount"`
	Services []serviceSummary `json:"services"`

	reply    *reply
	services map[string]*spanCounts
	// The root is the earliest span without a parent, or failing that the earliest span.
	rootStart     uint64
	rootHasParent bool
	// waiting counts the children of each parent that has not been seen, and is -1 for each span that has.
	waiting map[pcommon.SpanID]int32
}

func (c *call) beginSummary(id string) traceWriter {
	return &summary{TraceID: id, reply: &c.reply, services: map[string]*spanCounts{}, waiting: map[pcommon.SpanID]int32{}}
}

func (s *summary) add(piece ptrace.Traces, keep func(bytes int) error) error {
	const spanBytes, serviceBytes = 48, 128
	if err := keep(spanBytes * piece.SpanCount()); err != nil {
		return err
	}
	for _, resource := range piece.ResourceSpans().All() {
		service := serviceOf(resource.Resource())
		if s.services[service] == nil {
			if err := keep(serviceBytes + len(service)); err != nil {
				return err
			}
			s.services[service] = &spanCounts{}
		}
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				s.addSpan(span, service)
			}
		}
	}
	return nil
}

func (s *summary) addSpan(span ptrace.Span, service string) {
	start, hasParent, first := uint64(span.StartTimestamp()), !span.ParentSpanID().IsEmpty(), s.Spans == 0
	if first || s.rootHasParent && !hasParent || s.rootHasParent == hasParent && start < s.rootStart {
		s.RootService, s.RootOperation, s.rootStart, s.rootHasParent = service, span.Name(), start, hasParent
	}
	if first || start < s.Start {
		s.Start = start
	}
	s.End = max(s.End, start, uint64(span.EndTimestamp()))
	s.count(span)
	s.services[service].count(span)
	if s.waiting[span.SpanID()] = -1; hasParent && s.waiting[span.ParentSpanID()] >= 0 {
		s.waiting[span.ParentSpanID()]++
	}
}

func (s *summary) end() {
	for _, children := range s.waiting {
		s.Orphans += int(max(children, 0))
	}
	for _, name := range slices.Sorted(maps.Keys(s.services)) {
		s.Services = append(s.Services, serviceSummary{name, *s.services[name]})
	}
	s.reply.item().value(s)
}
