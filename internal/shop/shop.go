// Package shop makes up the traces and logs of a small web shop, in which one build of one service is slow.
package shop

import (
	"fmt"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// The planted slowdown: from the rollout on, one of this service's pods runs this build.
const (
	SlowService = "checkout"
	SlowVersion = "2.15.0"
)

// DefaultRate is the Rate of a new shop.
const DefaultRate = 5

const podsPerService = 3

var versions = map[string]string{"frontend": "5.2.1", "catalog": "1.31.0", "cart": "3.0.4", SlowService: "2.14.3", "shipping": "0.9.7", "payment": "4.6.2"}

// Shop is a source of traffic. It is not safe for concurrent use.
type Shop struct {
	// Rate is the mean number of requests a second.
	Rate float64

	random  *rand.Rand
	rollout time.Time
	next    time.Time // when the next request begins
}

// New makes a shop whose first request is at opening. The same arguments give the same traffic.
func New(seed uint64, opening, rollout time.Time) *Shop {
	return &Shop{Rate: DefaultRate, random: rand.New(rand.NewPCG(seed, 0)), rollout: rollout, next: opening}
}

// Until gives the requests that begin before end and were not given yet.
func (s *Shop) Until(end time.Time) (ptrace.Traces, plog.Logs) {
	out := &batch{traces: ptrace.NewTraces(), logs: plog.NewLogs(), spansOf: map[pod]ptrace.SpanSlice{}, logsOf: map[pod]plog.LogRecordSlice{}}
	for s.next.Before(end) {
		s.newRequest(out).serve(pick(s.random, pages), pod{}, pcommon.SpanID{}, s.next)
		s.next = s.next.Add(time.Duration(s.random.ExpFloat64() * float64(time.Second) / s.Rate))
	}
	return out.traces, out.logs
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// pod is one running copy of a service.
type pod struct {
	service, version string
	index            int
}

func (s *Shop) pickPod(service string, at time.Time) pod {
	p := pod{service, versions[service], s.random.IntN(podsPerService)}
	if service == SlowService && p.index == 0 && !at.Before(s.rollout) {
		p.version = SlowVersion
	}
	return p
}

func (p pod) describe(resource pcommon.Resource, scope pcommon.InstrumentationScope) {
	attributes := resource.Attributes()
	attributes.PutStr("service.name", p.service)
	attributes.PutStr("service.version", p.version)
	attributes.PutStr("deployment.environment.name", "production")
	attributes.PutStr("k8s.pod.name", fmt.Sprintf("%s-%d", p.service, p.index))
	attributes.PutStr("cloud.availability_zone", fmt.Sprintf("eu-west-1%c", 'a'+p.index))
	scope.SetName("shop/" + p.service)
}

// batch gathers spans and logs under the resource of their pod.
type batch struct {
	traces  ptrace.Traces
	logs    plog.Logs
	spansOf map[pod]ptrace.SpanSlice
	logsOf  map[pod]plog.LogRecordSlice
}

func (b *batch) newSpan(p pod) ptrace.Span {
	if _, ok := b.spansOf[p]; !ok {
		resource := b.traces.ResourceSpans().AppendEmpty()
		scope := resource.ScopeSpans().AppendEmpty()
		p.describe(resource.Resource(), scope.Scope())
		b.spansOf[p] = scope.Spans()
	}
	return b.spansOf[p].AppendEmpty()
}

func (b *batch) newLog(p pod) plog.LogRecord {
	if _, ok := b.logsOf[p]; !ok {
		resource := b.logs.ResourceLogs().AppendEmpty()
		scope := resource.ScopeLogs().AppendEmpty()
		p.describe(resource.Resource(), scope.Scope())
		b.logsOf[p] = scope.LogRecords()
	}
	return b.logsOf[p].AppendEmpty()
}
