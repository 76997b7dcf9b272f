package querytest

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// origin is a resource and a scope.
type origin struct {
	resource pcommon.Resource
	scope    pcommon.InstrumentationScope
}

// item is a span with its events and links, or else a log record.
type item struct {
	*origin
	span   *ptrace.Span
	record *plog.LogRecord
}

// operation is a kind of span, which has some attributes always, some at times, and some with one value.
type operation struct {
	origins []*origin
	name    source
	kind    ptrace.SpanKind
	fields  []field
}

type field struct {
	key    string
	source source
	oneIn  int
}

// traffic makes the events of a round.
type traffic struct {
	dice
	operations []operation
	// Ordinary events happen within seconds from Epoch.
	seconds int64
	sampled bool
	made    int
	trace   pcommon.TraceID
	parent  pcommon.SpanID
}

func newTraffic(d dice) *traffic {
	g := &traffic{dice: d, seconds: pick[int64](d, 3, 100, 1000, 7200, 500_000), sampled: !d.oneIn(3)}
	for range 1 + d.IntN(7) {
		service := pick[any](d, "cart", "Cart", "check out", "支払い", nil)
		o := operation{
			origins: []*origin{g.newOrigin(service), g.newOrigin(service)},
			name:    pickSkewed(d, oneOf(pick[any](d, "GET /", "POST /pay", "500", "")), texts("step %d", 3), texts("GET /item/%d", 500)),
			kind:    ptrace.SpanKind(d.IntN(6)),
		}
		for _, a := range attributes {
			o.addField(d, a.key, pick(d, a.sources...))
		}
		if g.sampled {
			o.addField(d, rateKey, pick(d, rates, rates, func(d dice) any { return 1 + 9*d.Float64() }))
		}
		g.operations = append(g.operations, o)
	}
	return g
}

func (o *operation) addField(d dice, key string, from source) {
	if d.oneIn(6) {
		from = oneOf(from(d))
	}
	if !d.oneIn(5) {
		o.fields = append(o.fields, field{key, from, pickSkewed(d, 1, 2, 50)})
	}
}

func (g *traffic) newOrigin(service any) *origin {
	o := &origin{pcommon.NewResource(), pcommon.NewInstrumentationScope()}
	o.scope.SetName(pick(g.dice, "", "shop/http"))
	if service != nil {
		put(o.resource.Attributes(), "service.name", service)
	}
	if g.sampled && g.oneIn(6) {
		put(o.resource.Attributes(), rateKey, rates(g.dice))
	}
	for _, level := range []pcommon.Map{o.resource.Attributes(), o.scope.Attributes()} {
		g.putSome(level)
	}
	return o
}

func put(into pcommon.Map, key string, v any) {
	if err := into.PutEmpty(key).FromRaw(v); err != nil {
		panic(err)
	}
}

func (g *traffic) putSome(into pcommon.Map) {
	for range g.IntN(3) {
		a := pick(g.dice, attributes...)
		put(into, a.key, pick(g.dice, a.sources...)(g.dice))
	}
}

// oddSeconds is the times of clocks that are wrong. They are more than a segment keeps ranges for.
var oddSeconds = []int64{0, 1, 1000, 86_400, 1e6, 1e8, 1e9, Epoch - 86_400, Epoch + 1e7, 1 << 32, 1 << 33, math.MaxUint64/1_000_000_000 - 1}

func (g *traffic) time() pcommon.Timestamp {
	second := Epoch + g.Int64N(g.seconds)
	if g.oneIn(100) {
		second = pick(g.dice, oddSeconds...)
	}
	return pcommon.Timestamp(second)*1e9 + pcommon.Timestamp(pickSkewed(g.dice, g.IntN(1e9), 0, 1e9-1))
}

func (g *traffic) spanID() (id pcommon.SpanID) {
	binary.BigEndian.PutUint64(id[:], g.Uint64()>>pickSkewed(g.dice, 0, 0, 20)|1)
	return id
}

// nextTrace starts a trace, whose id may be short, all decimal digits, or missing.
func (g *traffic) nextTrace() {
	high, low := g.spanID(), g.spanID()
	g.trace, g.parent = pcommon.TraceID(append(high[:], low[:]...)), pcommon.SpanID{}
	if g.oneIn(10) {
		g.trace = pcommon.TraceID{14: byte(g.IntN(10)), 15: byte(g.IntN(10))}
	}
}

func (g *traffic) item() item {
	if g.made++; g.oneIn(5) {
		g.nextTrace()
	}
	o := pickSkewed(g.dice, g.operations...)
	it := item{origin: pickSkewed(g.dice, o.origins...)}
	var own pcommon.Map
	if g.oneIn(20) {
		it.record = g.logRecord()
		own = it.record.Attributes()
	} else {
		it.span = g.span(o)
		own = it.span.Attributes()
	}
	own.PutInt("serial", int64(g.made))
	for _, f := range o.fields {
		if g.oneIn(f.oneIn) {
			put(own, f.key, f.source(g.dice))
		}
	}
	return it
}

func (g *traffic) logRecord() *plog.LogRecord {
	record := plog.NewLogRecord()
	record.SetTimestamp(g.time())
	record.SetSeverityNumber(pick(g.dice, slices.Sorted(maps.Keys(severities))...))
	record.Body().SetStr(phrases(g.dice).(string))
	if g.oneIn(2) {
		record.SetTraceID(g.trace)
		record.SetSpanID(g.parent)
	}
	return &record
}

func (g *traffic) span(o operation) *ptrace.Span {
	span := ptrace.NewSpan()
	span.SetName(o.name(g.dice).(string))
	span.SetKind(o.kind)
	span.SetFlags(pickSkewed[uint32](g.dice, 0, 1, 0x301))
	span.SetTraceID(g.trace)
	span.SetParentSpanID(g.parent)
	if !g.oneIn(100) {
		span.SetSpanID(g.spanID())
	}
	g.parent = pick(g.dice, g.parent, span.SpanID())
	span.SetStartTimestamp(g.time())
	span.SetEndTimestamp(span.StartTimestamp() + pcommon.Timestamp(math.Exp(15+2*g.NormFloat64())))
	if g.oneIn(10) { // long enough to cover several buckets
		span.SetEndTimestamp(span.StartTimestamp() + pcommon.Timestamp(g.Int64N(g.seconds*1e9/4)))
	}
	if g.oneIn(50) {
		span.SetEndTimestamp(pick(g.dice, 0, span.StartTimestamp(), g.time()))
	}
	if g.oneIn(8) {
		span.Status().SetCode(ptrace.StatusCode(g.IntN(3)))
		span.Status().SetMessage(pick(g.dice, "", "refused"))
	}
	if g.sampled && g.oneIn(500) {
		span.TraceState().FromRaw(pick(g.dice, slices.Sorted(maps.Keys(traceStateRates))...))
	}
	for g.oneIn(8) {
		e := span.Events().AppendEmpty()
		e.SetName(fmt.Sprint("retry ", g.IntN(2)))
		e.SetTimestamp(pick(g.dice, span.EndTimestamp(), g.time()))
		g.putSome(e.Attributes())
	}
	for g.oneIn(25) {
		link := span.Links().AppendEmpty()
		link.SetTraceID(g.trace)
		link.SetSpanID(g.spanID())
		g.putSome(link.Attributes())
	}
	return &span
}

// twin gives a span with the ids of another, and other content.
func (g *traffic) twin(of item) item {
	twin := ptrace.NewSpan()
	of.span.CopyTo(twin)
	changed := twin.Attributes()
	if events := twin.Events(); events.Len() > 0 && g.oneIn(2) {
		changed = events.At(0).Attributes()
	}
	g.made++
	changed.PutInt("serial", int64(g.made))
	return item{origin: of.origin, span: &twin}
}

// requests puts items into OTLP requests.
func requests(items []item) (ptrace.Traces, plog.Logs) {
	traces, logs := ptrace.NewTraces(), plog.NewLogs()
	spans, records := map[*origin]ptrace.SpanSlice{}, map[*origin]plog.LogRecordSlice{}
	for _, it := range items {
		if _, ok := spans[it.origin]; !ok {
			ofSpans, ofLogs := traces.ResourceSpans().AppendEmpty(), logs.ResourceLogs().AppendEmpty()
			it.resource.CopyTo(ofSpans.Resource())
			it.resource.CopyTo(ofLogs.Resource())
			it.scope.CopyTo(ofSpans.ScopeSpans().AppendEmpty().Scope())
			it.scope.CopyTo(ofLogs.ScopeLogs().AppendEmpty().Scope())
			spans[it.origin], records[it.origin] = ofSpans.ScopeSpans().At(0).Spans(), ofLogs.ScopeLogs().At(0).LogRecords()
		}
		if it.span != nil {
			it.span.CopyTo(spans[it.origin].AppendEmpty())
		} else {
			it.record.CopyTo(records[it.origin].AppendEmpty())
		}
	}
	return traces, logs
}
