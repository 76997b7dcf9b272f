package otlp_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/record"
	"github.com/spanieldb/spaniel/internal/alloctest"
	"github.com/spanieldb/spaniel/internal/querytest"
	"github.com/spanieldb/spaniel/otlp"
)

func TestALongValueIsCutOnACharacterAndNamed(t *testing.T) {
	fitting := strings.Repeat("x", event.MaxValueBytes)
	rows, stats := flatten(t, sample{own: columns{"fits": fitting, "long": fitting[1:] + "é", "meta.truncated": "own"}}.traces(t))
	assertHas(t, columns{"fits": fitting, "long": fitting[1:], "meta.truncated": "long", "attribute.meta.truncated": "own"}, rows[0])
	assert.Equal(t, otlp.Stats{Truncated: 1}, stats)
}

func many(prefix string, count int, value any) columns {
	attributes := columns{}
	for i := range count {
		attributes[fmt.Sprint(prefix, i)] = value
	}
	return attributes
}

func TestAMapWhoseNameWouldBeRepeatedTooOftenStaysWhole(t *testing.T) {
	long := strings.Repeat("k", 4000)
	for name, c := range map[string]struct {
		value columns
		whole string
	}{
		"wide":   {many("e", 1900, 1), long},
		"nested": {many("e", 10, many("e", 10, many("e", 10, 1))), long + ".e0"},
	} {
		traces := sample{own: columns{long: c.value}}.traces(t)
		assert.Less(t, alloctest.MiB(func() { otlp.NewFlattener(16<<20).Traces(traces, func(*event.Batch, string) {}) }), 1.0, name)
		rows, stats := flatten(t, traces)
		assert.Contains(t, rows[0][c.whole], `"e9":1`, name)
		assert.Zero(t, stats, name)
	}
	rows, _ := flatten(t, sample{own: columns{"app.feature_flags.evaluated": many("e", 1900, 1)}}.traces(t))
	assert.Equal(t, 1, rows[0]["app.feature_flags.evaluated.e1899"])
}

func TestNestingIsCutAndNamed(t *testing.T) {
	nest := func(into pcommon.Map, key string, levels int) {
		v := into.PutEmpty(key)
		for range levels / 2 {
			v = v.SetEmptySlice().AppendEmpty().SetEmptyMap().PutEmpty("k")
		}
		v.SetInt(1)
	}
	spell := func(innermost string) string {
		return strings.Repeat(`[{"k":`, 50) + innermost + strings.Repeat("}]", 50)
	}
	traces := sample{change: func(s ptrace.Span) {
		nest(s.Attributes(), "fits", 100)
		nest(s.Attributes(), "deep", 102)
	}}.traces(t)
	rows, _ := flatten(t, traces)
	assertHas(t, columns{"fits": spell("1"), "deep": spell("null"), "meta.truncated": "deep"}, rows[0])
	server := querytest.Start(t)
	server.Send(traces)
	for key, v := range querytest.FirstSpan(server.Trace(traceID)).Attributes().All() {
		assert.Equal(t, rows[0][key], v.AsString(), key)
	}

	for _, key := range []string{"deep", "service.name", "SampleRate"} {
		traces := sample{}.traces(t)
		nest(traces.ResourceSpans().At(0).Resource().Attributes(), key, 50_000)
		assert.Less(t, alloctest.MiB(func() { flatten(t, traces) }), 1.0, key)
	}
}

func TestTheLargestValuesAreCutFirst(t *testing.T) {
	own := many("large", 10, strings.Repeat("x", 100_000))
	own["medium"] = strings.Repeat("x", 3000)
	var rows []columns
	otlp.NewFlattener(64<<10).Traces(sample{own: own}.traces(t), collect(t, &rows))
	assert.Equal(t, own["medium"], rows[0]["medium"])
	assert.Greater(t, len(rows[0]["large0"].(string)), 5000)
	assert.Len(t, strings.Split(rows[0]["meta.truncated"].(string), ","), 10)
}

func withAnnotations(events, links int, text string) func(ptrace.Span) {
	return func(s ptrace.Span) {
		for range events {
			s.Events().AppendEmpty().SetName(text)
		}
		for range links {
			s.Links().AppendEmpty().TraceState().FromRaw(text)
		}
	}
}

func TestEventsAreDroppedOnlyFromAFullRecord(t *testing.T) {
	const events = 60_000
	traces := sample{change: withAnnotations(events, 0, "e")}.traces(t)
	fit := func(maxBytes int) (kept, size int) {
		otlp.NewFlattener(maxBytes).Traces(traces, func(batch *event.Batch, _ string) {
			kept, size = len(batch.Rows)-1, record.Size(batch, batch.Origins[0].Fields)
		})
		return kept, size
	}
	kept, _ := fit(16 << 20)
	assert.Equal(t, events, kept)
	_, size := fit(1000 << 10)
	assert.InDelta(t, 975<<10, size, 25<<10)
}

func TestAnySpanIsTrimmedToFitARecordAndComesBack(t *testing.T) {
	huge, longKey := strings.Repeat("支", 100_000), strings.Repeat("é", 3000)
	for name, s := range map[string]sample{
		"many attributes":           {own: many("k", 3000, 1)},
		"many at every level":       {own: many("k", 3000, 1), scope: many("k", 1500, 2), resource: many("k", 1500, 3)},
		"many arrays":               {own: many("k", 3000, []any{1}), resource: many("r", 3000, []any{1})},
		"a wide map":                {own: columns{"map": many("k", 3000, 1)}},
		"a wide map under long key": {own: columns{longKey: many("k", 3000, 1)}},
		"long keys":                 {own: many(longKey, 100, 1), resource: many("r"+longKey, 100, 1)},
		"long keys that differ":     {own: columns{"a" + longKey: huge, "b" + longKey: []any{huge}}},
		"large values":              {own: many("k", 80, huge)},
		"a large resource":          {resource: many("k", 80, huge), change: withAnnotations(3, 3, "")},
		"large structures":          {own: columns{"list": []any{huge, huge}, "map": columns{"k": huge}, "bytes": []byte(huge)}},
		"a large service name":      {resource: columns{"service.name": huge}},
		"many events and links":     {change: withAnnotations(3000, 3000, huge[:3000])},
		"a wide origin of events":   {resource: many("k", 3000, 1), change: func(s ptrace.Span) { failing(s); withAnnotations(1, 1, "")(s) }},
		"large built-ins": {change: func(s ptrace.Span) {
			s.SetName(huge)
			s.Status().SetMessage(huge)
			s.TraceState().FromRaw(huge)
			withAnnotations(2, 2, huge)(s)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			traces := s.traces(t)
			for _, maxBytes := range []int{64 << 10, 1 << 20, 16 << 20} {
				checkLimits(t, traces, maxBytes)
			}
			server := querytest.Start(t)
			server.Send(traces)
			back := server.Trace(traceID)
			require.Equal(t, 1, back.SpanCount())
			sent, got := querytest.FirstSpan(traces), querytest.FirstSpan(back)
			assert.Equal(t, sent.Events().Len(), got.Events().Len()+int(got.DroppedEventsCount()))
			assert.Equal(t, sent.Links().Len(), got.Links().Len()+int(got.DroppedLinksCount()))
		})
	}
}

func checkLimits(t *testing.T, traces ptrace.Traces, maxBytes int) {
	var rows []columns
	w := record.NewWriter(maxBytes + record.Overhead)
	stats := otlp.NewFlattener(maxBytes).Traces(traces, func(batch *event.Batch, id string) {
		w.Add(batch, time.Unix(0, 0))
		collect(t, &rows)(batch, id)
		require.LessOrEqual(t, len(batch.Origins[0].Dataset)+record.Size(batch, batch.Origins[0].Fields), maxBytes)
	})
	require.LessOrEqual(t, len(w.Finish(time.Unix(0, 0))[0]), maxBytes+record.Overhead)
	assertHas(t, columns{"trace.trace_id": traceID, "trace.span_id": spanID, "duration_ms": 0.0015}, rows[0])
	require.Positive(t, stats.Truncated)
	require.Len(t, slices.DeleteFunc(slices.Clone(rows), func(row columns) bool { return row["meta.truncated"] == nil }), stats.Truncated)
	for _, row := range rows {
		delete(row, timeKey)
		delete(row, datasetKey)
		require.LessOrEqual(t, len(row), event.MaxFields, "fields within %d bytes", maxBytes)
		for name, value := range row {
			text, _ := value.(string)
			require.True(t, utf8.ValidString(name) && utf8.ValidString(text) && len(text) <= event.MaxValueBytes, "%.50q", name)
		}
	}
}

func TestAFlattenerKeepsNothingFromEarlierRequests(t *testing.T) {
	second := sample{own: columns{"k1": 1}, change: func(s ptrace.Span) { s.SetParentSpanID(pcommon.SpanID{1}) }}.traces(t)
	want, _ := flatten(t, second)
	f := otlp.NewFlattener(1 << 20)
	for i := range 5 { // these have more names than it keeps
		f.Traces(sample{own: many(fmt.Sprint(i), 3000, "\xff"), resource: columns{"k1": 2, "sampleRate": 2}}.traces(t), func(*event.Batch, string) {})
		var got []columns
		assert.Zero(t, f.Traces(second, collect(t, &got)))
		assert.Equal(t, want, got)
	}
}
