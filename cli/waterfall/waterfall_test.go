package waterfall

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/cli/terminal"
)

type builder struct{ ptrace.Traces }

const second = 1_000_000_000

func spanID(n int) pcommon.SpanID {
	return pcommon.SpanID(binary.BigEndian.AppendUint64(nil, uint64(n)))
}

// add makes a span whose times are in milliseconds after the second 1.
func (b builder) add(name string, id, parent, start, end int) ptrace.Span {
	resource := b.ResourceSpans().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "web")
	span := resource.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	span.SetName(name)
	span.SetSpanID(spanID(id))
	span.SetParentSpanID(spanID(parent))
	span.SetStartTimestamp(pcommon.Timestamp(second + start*1e6))
	span.SetEndTimestamp(pcommon.Timestamp(second + end*1e6))
	return span
}

// draw gives the heading and the rest.
func (b builder) draw(t testing.TB, o Options) (heading, rows string) {
	var out strings.Builder
	o.Link = "link"
	require.NoError(t, Draw(&out, b.Traces, o))
	heading, rows, _ = strings.Cut(out.String(), "\n\n")
	return heading, rows
}

func tangled() builder {
	b := builder{ptrace.NewTraces()}
	b.add("root", 1, 0, 0, 500)
	b.add("outlasts", 3, 1, 400, 1000)
	failed := b.add("注文を確定する", 2, 1, 100, 300)
	failed.Status().SetCode(ptrace.StatusCodeError)
	e := failed.Events().AppendEmpty()
	e.SetName("exception")
	e.SetTimestamp(second + 250e6)
	e.Attributes().PutStr("exception.message", "out of\nstock")
	b.add("no clock", 4, 2, -1000, -1000)
	b.add("second root", 5, 0, 600, 0)
	b.add("orphan", 6, 99, 0, 100)
	b.add("under a cycle", 9, 7, 0, 1)
	b.add("hen", 7, 8, 500, 600)
	b.add("egg", 8, 7, 600, 700)
	b.add("own parent", 10, 10, 900, 1000)
	return b
}

func TestATangledTraceIsDrawnWhole(t *testing.T) {
	heading, rows := tangled().draw(t, Options{Screen: terminal.Screen{Width: 74}})
	assert.Contains(t, heading, "10 spans, 1 service, 1 error, 2 roots, 1.00 s from 1970-01-01T00:00:01.000Z")
	assert.Equal(t, `span                              service   duration  0             1.00 s
root                              web         500 ms  ██████████
├ ✗ 注文を確定する                web         200 ms    ████
│ │ out of\nstock
│ │ ◆ exception                              +150 ms       ◆
│ └ no clock                      web       no start
└ outlasts                        web         600 ms          ████████████
second root                       web         no end              ▏
? missing parent 0000000000000063
└ orphan                          web         100 ms  ██
? cycle: parent 0000000000000008 is below
└ hen                             web         100 ms            ██
  ├ under a cycle                 web        1.00 ms  ▏
  └ egg                           web         100 ms              ██
? cycle: parent 000000000000000a is below
└ own parent                      web         100 ms                    ██
`, rows)
	_, rows = tangled().draw(t, Options{Depth: 1})
	assert.Contains(t, rows, "… 3 spans below, with 1 error")
	_, rows = tangled().draw(t, Options{Screen: terminal.Screen{Color: true}})
	assert.Contains(t, rows, "\x1b[31m✗ 注文を確定する\x1b[0m")
}

func TestEverySpanIsDrawnOnceAndWithinAnyWidth(t *testing.T) {
	for width := 20; width < 140; width++ {
		const spans = 60
		b, random := builder{ptrace.NewTraces()}, rand.New(rand.NewPCG(uint64(width), 0))
		for i := range spans {
			span := b.add(fmt.Sprint("§", i, strings.Repeat("漢👩‍👩‍👧e\u0301", random.IntN(9))), random.IntN(spans), random.IntN(spans), random.IntN(99), random.IntN(99))
			span.Events().AppendEmpty().SetTimestamp(pcommon.Timestamp(random.Uint64()))
			if width%10 == 0 {
				span.SetEndTimestamp(math.MaxUint64)
			}
		}
		_, rows := b.draw(t, Options{Screen: terminal.Screen{Width: width}, Attributes: true})
		assert.Equal(t, spans, strings.Count(rows, "§"), width)
		for line := range strings.Lines(rows) {
			require.LessOrEqual(t, terminal.Width(strings.TrimSuffix(line, "\n")), width, line)
		}
	}
}

const largeSpans = 50_000

var largeShapes = map[string]func(i int) (parent int){
	"chain": func(i int) int { return i - 1 }, "fan": func(i int) int { return min(i-1, 1) },
	"ring": func(i int) int { return i%largeSpans + 1 }, "orphans": func(i int) int { return i + largeSpans },
}

func large(parent func(int) int) builder {
	b := builder{ptrace.NewTraces()}
	for i := 1; i <= largeSpans; i++ {
		b.add("§", i, parent(i), i, i+5)
	}
	return b
}

func TestLargeTracesGiveOutputInProportion(t *testing.T) {
	for name, parent := range largeShapes {
		_, rows := large(parent).draw(t, Options{})
		assert.Equal(t, largeSpans, strings.Count(rows, "§"), name)
		assert.Less(t, len(rows), 200*largeSpans, name)
	}
}

func BenchmarkDraw(b *testing.B) {
	for name, parent := range largeShapes {
		b.Run(name, func(b *testing.B) {
			for trace := large(parent); b.Loop(); {
				trace.draw(b, Options{Screen: terminal.Screen{Width: 160}})
			}
		})
	}
}
