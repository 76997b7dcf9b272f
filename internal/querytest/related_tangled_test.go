package querytest

import (
	"fmt"
	"regexp"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// The ordinary rounds have short traces with unique ids. These have long-lived ones with few span ids, and so with
// several roots, missing and repeated parents, cycles and ties, and ids that come as attributes of other types.
func TestRelationalFieldsOfTangledTracesMatchTheEvaluator(t *testing.T) {
	relational := regexp.MustCompile(`"(root|parent|child|any.?|none)\.`)
	for seed := *firstSeed; seed < *firstSeed+(*rounds+4)/5; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := newRound(t, seed)
			r.items = pick(r.dice, 60, 400)
			r.server.Restart(r.chooseLayout)
			traces, odd := r.items/pick(r.dice, 3, 15), r.oneIn(2)
			for stage := 1; stage <= stages; stage++ {
				for r.made < r.items*stage/stages {
					r.sendTangled(1+r.IntN(r.items/8), traces, odd)
					r.disturb(4)
				}
				ask := r.asker()
				for asked := 0; asked < queriesPerStage/2; {
					if q := ask.request(); relational.MatchString(jsonOf(q)) {
						r.checkQuery(q)
						asked++
					}
				}
			}
		})
	}
}

func (r *round) sendTangled(count, traces int, odd bool) {
	// Ids of decimal digits that begin with 1 are the text of a number, which an attribute can be.
	const firstID = 1_000_000_000_000_000
	spanID := func(n int) pcommon.SpanID { return pcommon.SpanID{0: 0x10, 7: byte(n)} }
	var batch []item
	for len(batch) < count {
		it := r.item()
		if it.span == nil {
			continue
		}
		span, number, parent := it.span, r.IntN(traces), r.IntN(8)
		trace := pcommon.TraceID{0: 0xa0, 14: byte(number >> 8), 15: byte(number)}
		span.SetTraceID(trace)
		span.SetSpanID(spanID(r.IntN(6)))
		span.SetParentSpanID(pick(r.dice, spanID(parent), spanID(parent), pcommon.SpanID{}))
		second := Epoch + pick(r.dice, 0, r.seconds-1, r.Int64N(r.seconds), -100_000)
		span.SetStartTimestamp(pcommon.Timestamp(second*1e9 + r.Int64N(2)))
		if odd && span.ParentSpanID().IsEmpty() && r.oneIn(2) {
			put(span.Attributes(), "trace.parent_id", pick[any](r.dice, spanID(parent).String(), int64(firstID+parent)))
		}
		if odd && r.oneIn(6) {
			span.SetTraceID(pcommon.TraceID{})
			put(span.Attributes(), "trace.trace_id", pick[any](r.dice, trace.String(), int64(-1-number%3), fmt.Sprint(-1-number%3)))
		}
		r.store(it)
		batch = append(batch, it)
	}
	sent, _ := requests(batch)
	r.server.Send(sent)
}
