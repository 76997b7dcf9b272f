package jaeger_test

import (
	"bufio"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jaegertracing/jaeger-idl/model/v1"
	ui "github.com/jaegertracing/jaeger/model/json"
	translator "github.com/open-telemetry/opentelemetry-collector-contrib/pkg/translator/jaeger"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/internal/querytest"
	"github.com/spanieldb/spaniel/internal/shop"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func toModelTags(tags []ui.KeyValue) (converted []model.KeyValue) {
	for _, tag := range tags {
		switch tag.Type {
		case ui.StringType:
			converted = append(converted, model.String(tag.Key, tag.Value.(string)))
		case ui.BoolType:
			converted = append(converted, model.Bool(tag.Key, tag.Value.(bool)))
		case ui.Int64Type:
			converted = append(converted, model.Int64(tag.Key, must(strconv.ParseInt(fmt.Sprint(tag.Value), 10, 64))))
		case ui.Float64Type:
			converted = append(converted, model.Float64(tag.Key, must(tag.Value.(json.Number).Float64())))
		case ui.BinaryType:
			converted = append(converted, model.Binary(tag.Key, must(base64.StdEncoding.DecodeString(tag.Value.(string)))))
		}
	}
	return converted
}

func toModel(s ui.Span, process ui.Process) *model.Span {
	span := &model.Span{
		TraceID: must(model.TraceIDFromString(string(s.TraceID))), SpanID: must(model.SpanIDFromString(string(s.SpanID))),
		OperationName: s.OperationName, Flags: model.Flags(s.Flags), Tags: toModelTags(s.Tags),
		StartTime: model.EpochMicrosecondsAsTime(s.StartTime), Duration: model.MicrosecondsAsDuration(s.Duration),
		Process: &model.Process{ServiceName: process.ServiceName, Tags: toModelTags(process.Tags)},
	}
	for _, r := range s.References {
		span.References = append(span.References, model.SpanRef{
			TraceID: must(model.TraceIDFromString(string(r.TraceID))), SpanID: must(model.SpanIDFromString(string(r.SpanID))),
			RefType: model.SpanRefType(model.SpanRefType_value[string(r.RefType)]),
		})
	}
	for _, log := range s.Logs {
		span.Logs = append(span.Logs, model.Log{Timestamp: model.EpochMicrosecondsAsTime(log.Timestamp), Fields: toModelTags(log.Fields)})
	}
	return span
}

func spellTags(tags []model.KeyValue) (spelled []string) {
	for _, tag := range tags {
		// The translator renames this attribute, which a search would then not find.
		key := strings.Replace(tag.Key, "http.response.status_code", "http.status_code", 1)
		spelled = append(spelled, fmt.Sprintf("%q %s %q", key, tag.VType, tag.AsString()))
	}
	slices.Sort(spelled)
	return slices.Compact(spelled)
}

func spell(s *model.Span) string {
	text := fmt.Sprint(s.TraceID, s.SpanID, s.OperationName, s.Flags, s.StartTime.UnixMicro(), max(s.Duration.Microseconds(), 0),
		s.References, spellTags(s.Tags), s.Process.ServiceName, spellTags(s.Process.Tags))
	for _, log := range s.Logs {
		text += fmt.Sprint(log.Timestamp.UnixMicro(), spellTags(log.Fields))
	}
	return text
}

func spellV1(traces []ui.Trace) (spans []string) {
	for _, trace := range traces {
		for _, span := range trace.Spans {
			spans = append(spans, spell(toModel(span, trace.Processes[span.ProcessID])))
		}
	}
	slices.Sort(spans)
	return slices.Compact(spans)
}

// spellTranslated is what the Collector's translator makes of traces, given the scope's attributes too.
func spellTranslated(sent ptrace.Traces) (spans []string) {
	traces := ptrace.NewTraces()
	sent.CopyTo(traces)
	eachSpan(traces, func(_ ptrace.ResourceSpans, scope ptrace.ScopeSpans, span ptrace.Span) {
		for key, value := range scope.Scope().Attributes().All() {
			value.CopyTo(span.Attributes().PutEmpty(key))
		}
	})
	for _, batch := range translator.ProtoFromTraces(traces) {
		batch.Process.ServiceName = strings.Replace(batch.Process.ServiceName, "OTLPResourceNoServiceName", "unknown_service", 1)
		for _, span := range batch.Spans {
			span.Process = batch.Process
			spans = append(spans, spell(span))
		}
	}
	slices.Sort(spans)
	return slices.Compact(spans)
}

const allTime = "query.startTimeMin=1970-01-01T00:00:00Z&query.startTimeMax=2200-01-01T00:00:00Z"

// requireBothForms sends traces and fetches them all in one request of each generation.
func requireBothForms(t *testing.T, sent ptrace.Traces) {
	s, ids := querytest.Start(t, withBudget(32)), map[string]bool{}
	eachSpan(sent, func(_ ptrace.ResourceSpans, _ ptrace.ScopeSpans, span ptrace.Span) {
		ids[span.TraceID().String()] = true
	})
	s.Send(sent)
	s.Flush()
	traces := getV1[ui.Trace](t, s, "/api/traces?traceID="+strings.Join(slices.Sorted(maps.Keys(ids)), "&traceID="))
	require.Len(t, traces, len(ids))
	require.Equal(t, spellTranslated(sent), spellV1(traces))
	back := decodeOTLP(t, getV3(t, s, "/api/v3/traces?query.searchDepth=10000&"+allTime, "GRPCGatewayWrapper"))
	require.Equal(t, slices.Compact(querytest.Canonical(t, sent)), slices.Compact(querytest.Canonical(t, back)))
	getV3(t, s, "/api/v3/trace-summaries?"+allTime, "FindTraceSummariesResponse")
}

func TestJaegerReadsGeneratedTraces(t *testing.T) {
	opening := time.Unix(querytest.Epoch, 0)
	traces, _ := shop.New(1, opening, opening).Until(opening.Add(5 * time.Second))
	require.Greater(t, traces.SpanCount(), 100)
	requireBothForms(t, traces)
}

func TestJaegerReadsEveryKindOfField(t *testing.T) {
	traces := querytest.Spans(1, 7)
	eachSpan(traces, func(resource ptrace.ResourceSpans, scope ptrace.ScopeSpans, span ptrace.Span) {
		n := int(span.SpanID()[7])
		scope.Scope().SetName("library")
		scope.Scope().SetVersion("1.0")
		scope.Scope().Attributes().PutStr("of the scope", "x")
		resource.Resource().Attributes().PutInt("process.pid", 7)
		span.SetKind(ptrace.SpanKind(n % 6))
		span.SetFlags(uint32(n))
		span.SetParentSpanID(pcommon.SpanID{7: byte(n - 1)})
		span.Status().SetCode(ptrace.StatusCode(n % 3))
		span.Status().SetMessage("</script>")
		span.TraceState().FromRaw("a=b")
		require.NoError(t, span.Attributes().FromRaw(map[string]any{
			"text": "\"\x01é", "large": math.MaxInt64, "small": -3, "float": 2.0, "flag": false, "bytes": []byte{0, 255},
			"list": []any{1, "a"}, "map": map[string]any{"a": 1}, "empty": nil, "service.name": "other",
		}))
		span.Events().AppendEmpty().SetName("retry")
		span.Events().AppendEmpty().Attributes().PutStr("event", "own")
		span.Links().AppendEmpty().SetSpanID(pcommon.SpanID{1})
		span.Links().AppendEmpty().Attributes().PutStr("opentracing.ref_type", "child_of")
	})
	requireBothForms(t, traces)
}

func TestJaegerReadsTheCaptures(t *testing.T) {
	const spansOfEach = 1000
	paths := must(filepath.Glob(filepath.Join("..", "..", "..", "shared", "traces", "*.jsonl.gz")))
	if len(paths) == 0 {
		t.Skip("there are no captures")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			file, sent := must(os.Open(path)), ptrace.NewTraces()
			defer file.Close()
			lines := bufio.NewScanner(must(gzip.NewReader(file)))
			for lines.Buffer(nil, 1<<30); sent.SpanCount() < spansOfEach && lines.Scan(); {
				must(new(ptrace.JSONUnmarshaler).UnmarshalTraces(lines.Bytes())).ResourceSpans().MoveAndAppendTo(sent.ResourceSpans())
			}
			requireBothForms(t, sent)
		})
	}
}

func TestWhatJavaScriptCannotHoldIsSentAsText(t *testing.T) {
	s, traces := querytest.Start(t), querytest.Spans(1, 1)
	span := querytest.FirstSpan(traces)
	require.NoError(t, span.Attributes().FromRaw(map[string]any{"a": 1<<53 - 1, "b": 1 << 53, "c": math.Inf(-1)}))
	span.SetEndTimestamp(1)
	traces.ResourceSpans().At(0).Resource().Attributes().Clear()
	s.Send(traces)
	assert.JSONEq(t, `{"total":0,"limit":0,"offset":0,"errors":null,"data":[{"traceID":"00000000000000000000000000000001","warnings":null,
		"processes":{"p1":{"serviceName":"unknown_service","tags":[]}},
		"spans":[{"traceID":"00000000000000000000000000000001","spanID":"0000000000000001","operationName":"GET /","processID":"p1",
			"startTime":1700000000000000,"duration":0,"references":[],"logs":[],"warnings":null,
			"tags":[{"key":"a","type":"int64","value":9007199254740991},{"key":"b","type":"int64","value":"9007199254740992"},
				{"key":"c","type":"string","value":"-Inf"}]}]}]}`, get(t, s, "/api/traces/1"))
}
