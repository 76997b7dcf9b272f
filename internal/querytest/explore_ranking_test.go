package querytest

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/backend/node"
)

func (s *Server) post(target, body string, reply any) {
	s.t.Helper()
	status, text := s.Do(http.MethodPost, target, body)
	require.Equal(s.t, http.StatusOK, status, text)
	require.NoError(s.t, json.Unmarshal([]byte(text), reply))
}

func (s *Server) bubbleUp(queryFields, fields string) (reply bubbleUpReply, byName map[string]bubbleUpColumn) {
	s.t.Helper()
	s.post("/1/bubbleup/shop", `{"query":`+AllTime(queryFields)+`,`+fields+`}`, &reply)
	byName = map[string]bubbleUpColumn{}
	for _, c := range reply.Columns {
		byName[c.Column] = c
	}
	return reply, byName
}

// sendSpans sends spans that describe has changed, numbered from first on.
func (s *Server) sendSpans(first, count int, describe func(n int, span ptrace.Span)) {
	traces := Spans(first, count)
	for i, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		describe(first+i, span)
	}
	s.Send(traces)
}

func lastFor(span ptrace.Span, milliseconds float64) {
	span.SetEndTimestamp(span.StartTimestamp() + pcommon.Timestamp(milliseconds*1e6))
}

// putDecoys adds 100 columns. Every tenth goes with the cause to some degree, and the rest do not at all.
func putDecoys(d dice, to pcommon.Map, affected bool) {
	for i := range 100 {
		name := fmt.Sprint("decoy.", i)
		switch i % 10 {
		case 0:
			to.PutStr(name, fmt.Sprint("region ", when(affected && d.oneIn(3) || d.oneIn(5), 1)))
		case 1:
			to.PutStr(name, fmt.Sprintf("%016x", d.Uint64()))
		case 2:
			to.PutInt(name, d.Int64())
		case 3:
			to.PutDouble(name, math.Exp(3*d.NormFloat64()))
		case 4:
			to.PutStr(name, fmt.Sprint("user ", int(2000*math.Pow(d.Float64(), 3))))
		case 5:
			to.PutBool(name, d.oneIn(2))
		case 6:
			to.PutInt(name, d.Int64N(int64(i)))
		case 7:
			if d.oneIn(i) {
				to.PutStr(name, "rare")
			}
		default:
			to.PutStr(name, fmt.Sprint("host ", d.IntN(i)))
		}
	}
}

const slowSpans = `"selection":[{"column":"duration_ms","op":">","value":1000}]`

func TestBubbleUpPutsThePlantedCauseFirst(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			d, s := dice{rand.New(rand.NewPCG(seed, 1))}, Start(t, func(o *node.Options) { o.Store.SegmentRows = 1500 })
			// Each scenario has spans of its own, of which about one in 25 has the cause. Most of those are slow, and a few others.
			scenarios := []string{"string", "range", "missing"}
			s.sendSpans(1, 6000, func(n int, span ptrace.Span) {
				attributes, scenario := span.Attributes(), scenarios[n%3]
				version, size, tenant := d.IntN(25), 5000*d.Float64(), !d.oneIn(25)
				affected := map[string]bool{"string": version == 7, "range": size >= 3000 && size < 3200, "missing": !tenant}[scenario]
				milliseconds := 10 + 200*d.Float64()
				if affected && !d.oneIn(10) || d.oneIn(200) {
					milliseconds = 1500 + 1000*d.Float64()
				}
				lastFor(span, milliseconds)
				span.SetName(scenario)
				attributes.PutStr("string", fmt.Sprint("v", version))
				attributes.PutDouble("range", size)
				put(attributes, "missing", when(tenant, fmt.Sprint("tenant ", d.IntN(500))))
				attributes.PutDouble("took", milliseconds/1000)
				attributes.PutBool("app.is_slow", milliseconds > 1000)
				if seed%2 == 1 {
					attributes.PutInt(rateKey, pick[int64](d, 1, 2, 5))
				}
				putDecoys(d, attributes, affected)
			})
			if seed >= 2 {
				s.Flush()
			}
			for _, scenario := range scenarios {
				reply, byName := s.bubbleUp(`"filters":[{"column":"name","op":"=","value":"`+scenario+`"}]`, slowSpans)
				first := reply.Columns[0]
				require.Equal(t, scenario, first.Column)
				require.Greater(t, first.Score, 1.3*reply.Columns[1].Score)
				switch scenario {
				case "string":
					require.Equal(t, "v7", first.Values[0].Value)
				case "range":
					require.InDeltaSlice(t, []float64{3000, 3200}, []float64{first.Range.Min, first.Range.Max}, 70)
				case "missing":
					require.Nil(t, first.Values[0].Value)
				}
				for _, name := range []string{"duration_ms", "took", "app.is_slow"} {
					require.Equal(t, "duration_ms", byName[name].Restates, name)
				}
				for _, name := range []string{"trace.span_id", "decoy.1", "decoy.11"} {
					require.Zero(t, byName[name].Score, name)
				}
			}
		})
	}
}

func TestBubbleUpTellsAPerfectCauseFromARestatement(t *testing.T) {
	s := Start(t)
	s.sendSpans(1, 2000, func(n int, span ptrace.Span) {
		attributes, failed := span.Attributes(), n%20 == 0
		span.SetStartTimestamp(pcommon.Timestamp(Epoch+n) * 1e9)
		lastFor(span, float64(n%7))
		attributes.PutStr("build", fmt.Sprint(failed))
		attributes.PutInt("sent_at", int64(Epoch+n)*1000)
		attributes.PutStr("country", fmt.Sprint("C", int(math.Sqrt(float64(n)))/10))
		attributes.PutInt("dial", int64(math.Sqrt(float64(n)))/10)
		attributes.PutInt("http.response.status_code", 200)
		if failed {
			span.Status().SetCode(ptrace.StatusCodeError)
			span.Status().SetMessage("refused")
			attributes.PutInt("http.response.status_code", 500)
		}
	})
	reply, byName := s.bubbleUp(`"limit":1`, `"selection":[{"column":"error","op":"exists"}]`)
	require.Equal(t, "build", reply.Columns[0].Column)
	for _, name := range []string{"error", "status_code", "status_message", "http.response.status_code"} {
		require.Equal(t, "error", byName[name].Restates, name)
	}
	_, byName = s.bubbleUp(`"limit":1`, `"selection":[{"column":"country","op":"=","value":"C2"}]`)
	require.Equal(t, "country", byName["dial"].Restates)
	_, byName = s.bubbleUp(`"limit":1`, fmt.Sprintf(`"time_box":{"start_time":%d,"end_time":%d}`, Epoch+400, Epoch+900))
	require.Equal(t, "time_box", byName["sent_at"].Restates)
	require.Greater(t, byName["country"].Score, 0.8)

	const double = `"calculated_fields":[{"name":"odd","expression":"MOD($duration_ms, 2)"},{"name":"late","expression":"GT($n, 1000)"}]`
	_, byName = s.bubbleUp(double, `"selection":[{"column":"duration_ms","op":"=","value":3}]`)
	require.Equal(t, []string{"duration_ms", "", ""}, []string{byName["odd"].Restates, byName["late"].Restates, byName["n"].Restates})

	reply, _ = s.bubbleUp(`"limit":1`, `"selection":[{"column":"root.build","op":"=","value":"true"}],"limit":2`)
	require.Equal(t, []int{100, 1900, 2}, []int{reply.Selection.Rows, reply.Baseline.Rows, len(reply.Columns)})
	require.Positive(t, reply.LeftOut)
	reply, _ = s.bubbleUp(`"limit":1`, `"selection":[{"column":"biuld","op":"exists"}]`)
	require.Contains(t, fmt.Sprint(reply.Warnings), `the nearest is "build"`)
	require.Contains(t, fmt.Sprint(reply.Warnings), "the selection has no rows")
}

func TestBubbleUpIsBoundedWithIdsAndThousandsOfColumns(t *testing.T) {
	const spans, columns = 40_000, 4000
	s := Start(t, func(o *node.Options) { o.Store.SegmentRows, o.Engine.QueryBytes = spans/4, 24<<20 })
	for first := 1; first <= spans; first += 1000 {
		s.sendSpans(first, 1000, func(n int, span ptrace.Span) {
			for i := range 4 {
				span.Attributes().PutStr(fmt.Sprint("id.", i), fmt.Sprintf("%0200d", n+i))
			}
			span.Attributes().PutStr(fmt.Sprint("rare.", n%columns), fmt.Sprint(n))
			if n%100 == 0 {
				span.Attributes().PutStr("id.0", fmt.Sprintf("%0300d", 1))
				lastFor(span, 2000)
			}
		})
	}
	s.Flush()
	reply, byName := s.bubbleUp(`"limit":1`, slowSpans)
	cause := reply.Columns[0]
	require.Equal(t, "id.0", cause.Column)
	require.True(t, cause.Cut && cause.Values[0].Truncated)
	require.Equal(t, shares{1, 0}, cause.Values[0].shares)
	require.Less(t, cause.MaxError, 0.001)
	require.Empty(t, byName["id.1"].Values)
	require.Greater(t, len(reply.Columns)+reply.LeftOut, columns)
}
