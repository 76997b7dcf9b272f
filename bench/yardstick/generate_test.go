package main

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

const testEnd = 1767366000

func generateRows(name string, spans, size int) (rows []flatRow) {
	g := newGenerator(readWorkload(name))
	for b := range g.batches(spans, testEnd, size) {
		rows = append(rows, b.flatten(g.annotated)...)
	}
	return rows
}

// Figures from different days can be compared only while this holds.
func TestShopKeepsItsBytes(t *testing.T) {
	sum := sha256.New()
	for p := range protobufForm.parcels(newGenerator(readWorkload("shop")).batches(5000, testEnd, batchSpans)) {
		sum.Write(p.body)
	}
	assert.Equal(t, "24ec04ebd6dc03a28afde7d2b4b09995372bbc42afc0971070a5d4f1fac2528c", fmt.Sprintf("%x", sum.Sum(nil)))
}

func TestBatchSizeDoesNotChangeTheRows(t *testing.T) {
	describe := func(size int) []string {
		return slices.Sorted(slices.Values(each(generateRows("pipeline", 3000, size), func(r flatRow) string {
			return fmt.Sprint(r.time, r.duration, r.rate, r.trace, r.span, r.parent, r.name, r.builtin, r.attributes.AsRaw(), r.resource.AsRaw())
		})))
	}
	whole := describe(batchSpans)
	require.Greater(t, len(whole), 3000)
	assert.True(t, slices.Equal(whole, describe(1)))
}

func TestFleetIsWideAndMixed(t *testing.T) {
	keys, pairs, statusTypes := map[string]bool{}, map[[2]string]bool{}, map[pcommon.ValueType]bool{}
	for _, r := range generateRows("fleet", 30_000, batchSpans) {
		pairs[[2]string{r.service(), r.name}] = true
		for key, v := range r.attributes.All() {
			if keys[key] = true; key == "api.status" {
				statusTypes[v.Type()] = true
			}
		}
	}
	assert.Greater(t, len(keys), 380)
	assert.Greater(t, len(pairs), 3000)
	assert.Equal(t, map[pcommon.ValueType]bool{pcommon.ValueTypeInt: true, pcommon.ValueTypeStr: true}, statusTypes)
}

func TestPipelineHasEveryKindOfRowWithItsSpansRate(t *testing.T) {
	rows := generateRows("pipeline", 20_000, batchSpans)
	spans, kinds, traceSizes, longest := map[string]flatRow{}, map[string]bool{}, map[string]int{}, 0
	for _, r := range rows {
		kinds[fmt.Sprint(r.builtin["meta.signal_type"], " ", r.builtin["meta.annotation_type"])] = true
		if r.span != "" {
			spans[r.span] = r
			traceSizes[r.trace]++
			longest = max(longest, traceSizes[r.trace])
		}
	}
	assert.Len(t, spans, 20_000)
	assert.Greater(t, longest, 1000)
	assert.Equal(t, map[string]bool{"trace <nil>": true, "trace span_event": true, "trace link": true, "log span_event": true, "log <nil>": true}, kinds)
	assert.True(t, slices.ContainsFunc(rows, func(r flatRow) bool { return r.rate > 1 }))
	for _, r := range rows {
		if parent, ok := spans[r.parent]; r.parent != "" && (!ok || parent.trace != r.trace || parent.rate != r.rate || parent.time > r.time) {
			require.Failf(t, "a row does not fit its parent", "%+v", r)
		}
	}
}

func TestRenewedSpansDifferOnlyInTraceAndTime(t *testing.T) {
	for b := range newGenerator(readWorkload("pipeline")).batches(500, testEnd, batchSpans) {
		body := protobufForm.encode(b)[0].body
		before := b.flatten(true)
		renewSpans(body, 1)
		b.traces = must(new(ptrace.ProtoUnmarshaler).UnmarshalTraces(body))
		for i, got := range b.flatten(true)[:b.spanned] {
			want := before[i]
			require.NotEqual(t, want.trace, got.trace)
			require.Equal(t, []any{want.time - replayShift, want.duration, want.span, want.builtin}, []any{got.time, got.duration, got.span, got.builtin})
		}
	}
}
