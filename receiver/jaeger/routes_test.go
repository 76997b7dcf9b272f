package jaeger_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	ui "github.com/jaegertracing/jaeger/model/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/internal/querytest"
)

// withTrace has the trace 1: a root of "shop", its failed child of "team/db" that stands for 3, and an orphan that starts first.
func withTrace(t *testing.T) *querytest.Server {
	s := querytest.Start(t)
	for n, parent := range []byte{0, 1, 9} {
		traces, resource := ofTraceOne(n+1, 1)
		span := querytest.FirstSpan(traces)
		span.SetParentSpanID(pcommon.SpanID{7: parent})
		switch parent {
		case 1:
			resource.PutStr("service.name", "team/db")
			span.SetName("SELECT")
			span.SetKind(ptrace.SpanKindServer)
			span.Status().SetCode(ptrace.StatusCodeError)
			span.Attributes().PutInt("SampleRate", 3)
		case 9:
			span.SetStartTimestamp(span.StartTimestamp() - 1000)
		}
		s.Send(traces)
	}
	return s
}

func TestTheRequestsOfGrafanaAndTheUI(t *testing.T) {
	s := withTrace(t)
	const times = "start=1699999990000000&end=1700000010000000"
	for _, target := range []string{
		"/api/traces/1",
		"/api/traces/00000000000000000000000000000001?start=1699999990000&end=1700000010000",
		"/api/traces/AAAAAAAAAAAAAAAAAAAAAQ==",
		"/api/traces?traceID=1&traceID=01",
		"/api/traces?limit=20&lookback=1h&maxDuration&minDuration&service=shop&uiEmbed=v0&" + times,
		"/api/traces?service=team%2Fdb&operation=SELECT&tags=%7B%22error%22%3A%22true%22%7D&minDuration=3us&" + times,
		"/api/traces?service=shop&tag=error:false&tag=n:1&" + times,
	} {
		traces := getV1[ui.Trace](t, s, target)
		require.Len(t, traces, 1, target)
		assert.Len(t, traces[0].Spans, 3, target)
		assert.Len(t, traces[0].Processes, 2, target)
	}
	for _, target := range []string{"/api/services/team/db/operations", "/api/services/team%2Fdb/operations"} {
		assert.Equal(t, []string{"SELECT"}, getV1[string](t, s, target))
	}
	for _, target := range []string{
		"/api/services/Shop/operations", "/api/operations?service=shop&spanKind=server", "/api/traces?service=shop",
		"/api/traces?service=team%2Fdb&tag=error:false&" + times, "/api/dependencies", "/api/dependencies?endTs=1700000010000&service=other",
	} {
		assert.Empty(t, getV1[any](t, s, target), target)
	}
	assert.Equal(t, []ui.DependencyLink{{Parent: "shop", Child: "team/db", CallCount: 3}}, getV1[ui.DependencyLink](t, s, "/api/dependencies?endTs=1700000010000&lookback=604800000"))

	some := decodeV1[ui.Trace](t, get(t, s, "/api/traces?traceID=2&traceID=1"))
	require.Len(t, some.Data, 1)
	require.Len(t, some.Errors, 1)
	assert.Equal(t, "2", some.Errors[0].TraceID)
}

func TestVersion3(t *testing.T) {
	s := withTrace(t)
	const times = "query.start_time_min=2023-11-14T23:13:00+01:00&query.start_time_max=2023-11-14T23:14:00+01:00"
	for _, c := range []struct{ target, message, want string }{
		{"services", "GetServicesResponse", `{"services":["shop","team/db"]}`},
		{"operations?service=shop&span_kind=internal", "GetOperationsResponse", `{"operations":[{"name":"GET /","spanKind":"internal"}]}`},
		{"dependencies?startTime=1900-01-01T00:00:00Z&endTime=9999-01-01T00:00:00Z", "DependenciesResponse", `{"dependencies":[{"parent":"shop","child":"team/db","callCount":"3"}]}`},
		{"trace-summaries?query.service_name=none&" + times, "FindTraceSummariesResponse", `{"summaries":[]}`},
		{"trace-summaries?query.span_name=SELECT&query.num_traces=20&" + times, "FindTraceSummariesResponse", `{"summaries":[{
			"traceId":"00000000000000000000000000000001","rootServiceName":"shop","rootOperationName":"GET /",
			"minStartTimeUnixNano":"1699999999999999000","maxEndTimeUnixNano":"1700000000000004500","spanCount":3,"errorSpanCount":1,"orphanSpanCount":1,
			"services":[{"name":"shop","spanCount":2,"errorSpanCount":0},{"name":"team/db","spanCount":1,"errorSpanCount":1}]}]}`},
	} {
		assert.JSONEq(t, c.want, getV3(t, s, "/api/v3/"+c.target, c.message))
	}
	for _, target := range []string{"traces?" + times, "traces/1?start_time=2023-11-14T23:13:00+01:00&end_time=2023-11-14T23:14:00+01:00"} {
		assert.Equal(t, 3, decodeOTLP(t, getV3(t, s, "/api/v3/"+target, "GRPCGatewayWrapper")).SpanCount())
	}
}

func TestASearchIsOfTheLastTwoDaysUnlessItSaysOtherwise(t *testing.T) {
	s := querytest.Start(t)
	for n, age := range []time.Duration{47 * time.Hour, 49 * time.Hour} {
		traces := querytest.Spans(n+1, 1)
		querytest.FirstSpan(traces).SetStartTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(-age)))
		s.Send(traces)
	}
	assert.Len(t, getV1[ui.Trace](t, s, "/api/traces?service=shop"), 1)
}

func TestAListIsNotCutAtTheLimitOfAQuery(t *testing.T) {
	s, traces := querytest.Start(t), querytest.Spans(1, query.MaxGroups+1)
	eachSpan(traces, func(_ ptrace.ResourceSpans, _ ptrace.ScopeSpans, span ptrace.Span) {
		span.SetName(span.SpanID().String())
	})
	s.Send(traces)
	assert.Len(t, getV1[string](t, s, "/api/services/shop/operations"), query.MaxGroups+1)
}

func TestErrorsHaveTheFormOfTheirGenerationAndNameTheParameter(t *testing.T) {
	s := withTrace(t)
	manyTags := func(count int) string {
		return "/api/traces?service=shop&start=1" + strings.Repeat("&tag=error:false", count)
	}
	assert.Len(t, getV1[ui.Trace](t, s, manyTags(50)), 1)
	for target, want := range map[string]string{
		"/api/traces/2":                                                "404 trace not found",
		"/api/traces/xyz":                                              "400 id:",
		"/api/traces":                                                  "400 service:",
		"/api/traces?traceID=1&traceID=z":                              "400 traceID:",
		"/api/traces?service=a&limit=10001":                            "400 limit:",
		"/api/traces?service=a&start=-1":                               "400 start:",
		"/api/traces?service=a&start=2&end=1":                          "400 end:",
		"/api/traces?service=a&minDuration=5":                          "400 minDuration:",
		"/api/traces?service=a&minDuration=2s&maxDuration=1s":          "400 maxDuration:",
		"/api/traces?service=a&tags=[1]":                               "400 tags:",
		"/api/traces?service=a&tag=a":                                  "400 tag:",
		"/api/traces?service=a&tag=:a":                                 "400 tags:",
		"/api/traces?service=a&colour=red":                             "400 colour:",
		manyTags(51):                                                   "400 tags:",
		"/api/operations":                                              "400 service:",
		"/api/services/shop":                                           "404 there is no route",
		"/api/dependencies?lookback=1h":                                "400 lookback:",
		"/api/metrics/calls?service=a":                                 "501 GET /api/metrics/",
		"/api/v3/traces/2":                                             "404 trace 0",
		"/api/v3/traces?query.serviceName=none&" + allTime:             "404 no trace",
		"/api/v3/traces":                                               "400 query.startTimeMin: is required",
		"/api/v3/trace-summaries?query.start_time_min=yesterday":       "400 query.start_time_min:",
		"/api/v3/trace-summaries?query.search_depth=x&" + allTime:      "400 query.search_depth:",
		"/api/v3/trace-summaries?query.filter=%7B%7D&" + allTime:       "400 query.filter:",
		"/api/v3/operations":                                           "400 service:",
		"/api/v3/dependencies?startTime=2023-11-14T00:00:00Z&endTime=": "400 endTime:",
	} {
		status, reply := s.Do(http.MethodGet, target, "")
		var problem struct {
			envelope[any]
			Error struct {
				HTTPCode int
				Message  string
			}
		}
		require.NoError(t, json.Unmarshal([]byte(reply), &problem))
		code, message := problem.Error.HTTPCode, problem.Error.Message
		if !strings.HasPrefix(target, "/api/v3/") {
			require.Len(t, problem.Errors, 1, target)
			code, message = problem.Errors[0].Code, problem.Errors[0].Msg
		}
		assert.Equal(t, status, code, target)
		assert.Regexp(t, "^"+want, fmt.Sprint(code, " ", message), target)
	}
}

func TestNoRouteIsSilentlyShort(t *testing.T) {
	s := withTrace(t)
	s.Flush()
	querytest.Rewrite(t, s.Files("*.segment")[0], func(stored []byte) []byte { return querytest.Flipped(stored, len(stored)-1) })
	s.Restart()
	for _, target := range []string{
		"services?", "services/shop/operations?", "traces/1?", "traces?service=shop&start=1&", "dependencies?endTs=1700000010000&",
		"v3/services?", "v3/traces?" + allTime + "&", "v3/trace-summaries?" + allTime + "&",
	} {
		status, reply := s.Do(http.MethodGet, "/api/"+target, "")
		assert.Equal(t, http.StatusServiceUnavailable, status, target)
		assert.Contains(t, reply, ".segment")
		var partial struct{ Missing []string }
		require.NoError(t, json.Unmarshal([]byte(get(t, s, "/api/"+target+"allow_partial=true")), &partial))
		assert.Len(t, partial.Missing, 1, target)
	}
}
