package shop

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// request is one visitor's request, which becomes a trace.
type request struct {
	*Shop
	out     *batch
	traceID pcommon.TraceID
	user    int
}

func (s *Shop) newRequest(out *batch) *request {
	const users = 5000
	r := &request{Shop: s, out: out, user: int(users * math.Pow(s.random.Float64(), 3))} // a few users make many requests
	binary.BigEndian.PutUint64(r.traceID[:], s.random.Uint64())
	binary.BigEndian.PutUint64(r.traceID[8:], s.random.Uint64())
	return r
}

// serve adds the spans of a call and of those that it makes, one after the other until one fails.
func (r *request) serve(c call, on pod, parent pcommon.SpanID, start time.Time) ptrace.Span {
	if c.service != "" {
		on = r.pickPod(c.service, start)
	}
	span, halfWork := r.beginSpan(c, on, parent, start), r.workTime(c, on)/2
	now := start.Add(halfWork)
	for _, next := range c.calls {
		child := r.serve(next, on, span.SpanID(), now)
		if now = child.EndTimestamp().AsTime(); failed(child) {
			child.Status().CopyTo(span.Status())
			break
		}
	}
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(now.Add(halfWork)))
	if r.random.Float64() < c.failure.share {
		recordException(span, c.failure)
		r.log(on, span, plog.SeverityNumberError, c.failure.message)
	} else if c.note != "" {
		r.log(on, span, plog.SeverityNumberInfo, c.note)
	}
	if parent.IsEmpty() {
		r.describeVisit(span)
	}
	return span
}

func failed(span ptrace.Span) bool { return span.Status().Code() == ptrace.StatusCodeError }

// workTime is log-normal, which gives it the long tail of real latencies.
func (r *request) workTime(c call, on pod) time.Duration {
	median := c.work
	if on.version == SlowVersion {
		median = cmp.Or(c.slowWork, c.work)
	}
	return time.Duration(float64(median) * math.Exp(0.4*r.random.NormFloat64()))
}

func (r *request) beginSpan(c call, on pod, parent pcommon.SpanID, start time.Time) ptrace.Span {
	var id pcommon.SpanID
	binary.BigEndian.PutUint64(id[:], r.random.Uint64())
	span := r.out.newSpan(on)
	span.SetTraceID(r.traceID)
	span.SetSpanID(id)
	span.SetParentSpanID(parent)
	span.SetName(c.name)
	span.SetKind(c.kind)
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
	for _, key := range slices.Sorted(maps.Keys(c.attributes)) {
		span.Attributes().PutStr(key, c.attributes[key])
	}
	if c.kind == ptrace.SpanKindServer {
		span.Attributes().PutStr("user.id", fmt.Sprintf("u%04d", r.user))
	}
	return span
}

var (
	countries = []string{"DE", "FR", "GB", "US", "US", "BR", "IN", "JP"}
	browsers  = []string{"Chrome", "Chrome", "Safari", "Firefox", "Edge"}
)

func (r *request) describeVisit(root ptrace.Span) {
	status := http.StatusOK
	if failed(root) {
		status = http.StatusInternalServerError
	}
	attributes := root.Attributes()
	attributes.PutInt("http.response.status_code", int64(status))
	attributes.PutStr("geo.country.iso_code", countries[r.user%len(countries)])
	attributes.PutStr("user_agent.name", browsers[r.user%len(browsers)])
	attributes.PutBool("app.user.member", r.user%3 == 0)
	attributes.PutDouble("app.cart.total", float64(r.random.IntN(20000))/100)
}

func recordException(span ptrace.Span, f failure) {
	span.Status().SetCode(ptrace.StatusCodeError)
	span.Status().SetMessage(f.message)
	exception := span.Events().AppendEmpty()
	exception.SetName("exception")
	exception.SetTimestamp(span.EndTimestamp())
	exception.Attributes().PutStr("exception.type", f.kind)
	exception.Attributes().PutStr("exception.message", f.message)
}

func (r *request) log(on pod, span ptrace.Span, severity plog.SeverityNumber, message string) {
	record := r.out.newLog(on)
	record.SetTimestamp(span.EndTimestamp())
	record.SetTraceID(r.traceID)
	record.SetSpanID(span.SpanID())
	record.SetSeverityNumber(severity)
	record.SetSeverityText(strings.ToUpper(severity.String()))
	record.Body().SetStr(message)
}
