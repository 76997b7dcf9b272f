package events

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tinylib/msgp/msgp"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"golang.org/x/text/encoding/unicode"
)

func pack(t testing.TB, value any) string {
	packed, err := msgp.AppendIntf(nil, value)
	require.NoError(t, err)
	return string(packed)
}

func TestAnEventKeepsExactlyItsOwnFields(t *testing.T) {
	s := newServer(t)
	assert.Equal(t, row{"shop", now, fields{
		"text": "é\n\"", "yes": true, "whole": 9007199254740993, "least": math.MinInt64, "wide": "18446744073709551615", "huge": "1e999",
		"float": 1.0, "tiny": 2.5e-7, "list": `[1,"<a>",null,{"a":9007199254740993}]`, "object": `{"a":1,"b":{}}`, "bad": "a\uFFFD",
		"SampleRate": 5, "service.name": "other", "duration_ms": 3, "body": "b", "twice": 1, "attribute.twice": 2,
	}}, s.one(`{"text": "\u00e9\n\"", "yes": true, "whole": 9007199254740993, "least": -9223372036854775808, "wide": 18446744073709551615,
		"huge": 1e999, "float": 1.0, "tiny": 25E-8, "list": [1, "<a>", null, {"a": 9007199254740993}], "object": {"b": {}, "a": 1}, "bad": "a`+"\xff"+`",
		"SampleRate": 5, "service.name": "other", "duration_ms": 3, "body": "b", "twice": 1, "twice": 2, "nothing": null, "": 1}`))

	assert.Equal(t, fields{
		"text": "é", "no": false, "whole": math.MaxInt64, "negative": -3, "wide": "18446744073709551615", "short": 0.1, "infinite": math.Inf(1),
		"bytes": "AQI=", "when": "2023-11-14T22:13:20.000000005Z", "list": `[1,{"a":null}]`,
	}, s.one(pack(t, fields{
		"text": "é", "no": false, "whole": uint64(math.MaxInt64), "negative": -3, "wide": uint64(math.MaxUint64), "short": float32(0.1), "infinite": math.Inf(1),
		"bytes": []byte{1, 2}, "when": time.Unix(0, now+5), "list": []any{1, fields{"a": nil}}, "nothing": nil,
	}), "Content-Type", "application/x-msgpack; v=1").fields)
}

func TestObjectsUnpackToTheDatasetsDepth(t *testing.T) {
	s := newServer(t)
	for depth, want := range map[int]fields{
		0:  {"a": `{"b":{"c":[{"d":1}]},"e":2}`},
		1:  {"a.b": `{"c":[{"d":1}]}`, "a.e": 2},
		10: {"a.b.c": `[{"d":1}]`, "a.e": 2},
	} {
		s.settings.ExpandJSONDepth = depth
		assert.Equal(t, want, s.one(`{"a": {"e": 2, "b": {"c": [{"d": 1}]}}}`).fields)
	}
	s.settings.ExpandJSONDepth = 10
	assert.Equal(t, fields{"k" + strings.Repeat(".k", 10): `{"k":1}`}, s.one(strings.Repeat(`{"k":`, 12)+"1"+strings.Repeat("}", 12)).fields)
}

func TestEveryFormOfTime(t *testing.T) {
	const second = 1535589382_000000000
	s := newServer(t)
	for text, want := range map[string]uint64{
		"2018-08-30T00:36:22Z": second, "2018-08-30T02:36:22.123456789+02:00": second + 123456789, "2018-08-30 00:36:22.5z": second + 5e8,
		"2018-08-30T06:06:22+0530": second, "2018-08-29 23:36:22-01": second,
		"1535589382": second, "1535589382.000000001": second + 1, "1535589382641": second + 641e6, "1535589382641.5": second + 6415e5,
		"1535589382641002": second + 641002e3, "1535589382641002003": second + 641002003, "1.535589382641e9": second + 641e6,
		"0": 0, "86400": 86400e9, "2500-01-01T00:00:00Z": 16725225600e9, "": now,
	} {
		assert.Equal(t, want, s.one(`{"a": 1}`, timeHeader, text).time, text)
		forms := []string{fmt.Sprintf("%q", text)}
		if text != "" && !strings.Contains(text, "-") {
			forms = append(forms, text)
		}
		for _, form := range forms {
			s.batch(`[{"data": {"a": 1}, "time": ` + form + `}]`)
			assert.Equal(t, want, s.rows[0].time, form)
		}
	}
	const envelope = "\x91\x82\xa4data\x81\xa1a\x01\xa4time"
	for packed, want := range map[string]uint64{
		string(msgp.AppendTimeExt(nil, time.Unix(0, second))): second, string(msgp.AppendTimeExt(nil, time.Unix(0, second+7))): second + 7,
		string(msgp.AppendTimeExt(nil, time.Unix(1<<34, 1))): 1<<34*1e9 + 1, pack(t, 1535589382.25): second + 25e7, pack(t, 1535589382641): second + 641e6,
	} {
		s.batch(envelope+packed, "Content-Type", msgpack)
		assert.Equal(t, want, s.rows[0].time)
	}
	for _, text := range []string{"2018-08-30T00:36:22", "30/08/2018", "-5", "1969-12-31T23:59:59Z", "9999-01-01T00:00:00Z", "1e30", "1.2.3"} {
		assert.Contains(t, s.refusal(http.StatusBadRequest, s.post(EventPath+"shop", `{"a": 1}`, timeHeader, text)), timeHeader+": must be", text)
	}
}

func TestSampleRates(t *testing.T) {
	s := newServer(t)
	for text, want := range map[string]any{"": nil, "0": nil, "1": nil, "4": 4.0, "2.5": 2.5, "1e12": float64(math.MaxInt32)} {
		assert.Equal(t, want, s.one(`{"a": 1}`, rateHeader, text).fields["meta.sample_rate"], text)
	}
	assert.Equal(t, fields{"meta.sample_rate": "own"}, s.one(`{"meta.sample_rate": "own"}`, rateHeader, "4").fields)
	for _, text := range []string{"-1", "0.5", "many", "NaN", "Inf"} {
		assert.Contains(t, s.refusal(http.StatusBadRequest, s.post(EventPath+"shop", `{"a": 1}`, rateHeader, text)), rateHeader, text)
	}
}

func wide(count int) string {
	members := make([]string, count)
	for i := range members {
		members[i] = fmt.Sprintf(`"f%d":1`, i)
	}
	return `{"data": {` + strings.Join(members, ",") + `}}`
}

func TestEachEventOfABatchHasItsOwnStatus(t *testing.T) {
	deep := func(levels int) string {
		return `{"data": {"a": ` + strings.Repeat("[", levels) + "1" + strings.Repeat("]", levels) + `}}`
	}
	s := newServer(t)
	for item, reason := range map[string]string{
		`5`: "must be an object", `{"data": [1]}`: "must be an object", `{}`: "no fields", `{"data": {}}`: "no fields",
		`{"data": {"a": 1}, "time": {"s": 1}}`: "time: must be", `{"samplerate": [], "data": {"a": {"b": [1]}}}`: "samplerate: must be",
		`{"data": {"a": 1}, "timestamp": 5}`: "timestamp: is not one of", `{"data": {"a": 1}, "data": {"b": 1}}`: "data: is given twice",
		wide(2001): "more than 2000 fields", deep(101): "more than 100 levels",
		`{"data": {"a": "` + strings.Repeat("x", maxEventBytes) + `"}}`: "over the limit of 1048576 bytes",
	} {
		outcomes := s.batch(`[{"data": {"n": 1}}, ` + item + `, {"SampleRate": "2", "time": null, "data": {"n": 2}}]`)
		assert.Equal(t, []outcome{{202, ""}, {400, outcomes[1].Error}, {202, ""}}, outcomes)
		assert.Contains(t, outcomes[1].Error, reason)
		assert.Equal(t, []row{{"shop", now, fields{"n": 1}}, {"shop", now, fields{"n": 2, "meta.sample_rate": 2.0}}}, s.rows)
	}
	s.batch("[" + wide(2000) + "," + deep(100) + `, {"data": {"long": "` + strings.Repeat("x", 500_000) + `"}}]`)
	assert.Len(t, s.rows[0].fields, 2000)
	assert.Len(t, s.rows[1].fields, 1)
	assert.Equal(t, fields{"long": strings.Repeat("x", 256<<10), "meta.truncated": "long"}, s.rows[2].fields)

	outcomes := s.batch(pack(t, []any{fields{"data": fields{"a": complex(1, 2)}}, fields{"data": fields{"a": 1}}}), "Content-Type", msgpack)
	assert.Equal(t, []outcome{{400, errType.Error()}, {202, ""}}, outcomes)
	assert.Equal(t, "[]\n", s.post(BatchPath+"shop", "[]").Body.String())
}

func TestABodyThatCannotBeParsedStoresNothing(t *testing.T) {
	s, batch := newServer(t), []any{fields{"data": fields{"a": []any{1, "b"}}, "time": 5}, fields{"data": fields{"c": 1.5}}}
	for contentType, body := range map[string]string{msgpack: pack(t, batch), "": `[{"data": {"a": [1, "b"]}, "time": 5}, {"data": {"c": 1.5}}]`} {
		for end := 1; end < len(body); end++ {
			assert.Contains(t, s.refusal(http.StatusBadRequest, s.post(BatchPath+"shop", body[:end], "Content-Type", contentType)), "not valid")
		}
		assert.Contains(t, s.refusal(http.StatusBadRequest, s.post(BatchPath+"shop", body+body, "Content-Type", contentType)), "more after")
		assert.Contains(t, s.refusal(http.StatusBadRequest, s.post(BatchPath+"shop", "", "Content-Type", contentType)), "empty")
	}
	assert.Contains(t, s.refusal(http.StatusBadRequest, s.post(BatchPath+"shop", `{"a": 1}`)), "must be an array")
	assert.Contains(t, s.refusal(http.StatusBadRequest, s.post(EventPath+"shop", `[{"a": 1}]`)), "must be an object")
	assert.Contains(t, s.refusal(http.StatusRequestEntityTooLarge, s.post(BatchPath+"shop", "["+strings.Repeat("0,", maxBatchEvents)+"0]")), "100000 events")
	zeros := fields{"data": fields{"a": make([]int8, maxBatchValues/3)}}
	assert.Contains(t, s.refusal(http.StatusRequestEntityTooLarge, s.post(BatchPath+"shop", pack(t, []any{zeros, zeros, zeros}), "Content-Type", msgpack)), "3000000 values")
}

func TestJSONMayHaveAByteOrderMark(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`{"a": "é"}` + "\r\n")
	require.NoError(t, err)
	for _, body := range []string{"\uFEFF" + `{"a": "é"}`, utf16} {
		assert.Equal(t, fields{"a": "é"}, newServer(t).one(body).fields)
	}
}

func TestTheDatasetIsTheURLs(t *testing.T) {
	s := newServer(t)
	s.post(EventPath+"My%20Shop%2Fv2", `{"a": 1}`)
	assert.Equal(t, "My Shop/v2", s.rows[0].dataset)
	s.settings.Name = "SHOP"
	assert.Equal(t, "SHOP", s.one(`{"a": 1}`).dataset)
	for _, name := range []string{"__all__", "%20", "%ff", strings.Repeat("a", 1025)} {
		assert.Contains(t, s.refusal(http.StatusBadRequest, s.post(EventPath+name, `{"a": 1}`)), "dataset: must be")
	}
}

func TestProcessorsApply(t *testing.T) {
	s := newServer(t)
	s.next = func(_ context.Context, logs plog.Logs) error {
		resource := logs.ResourceLogs().At(0)
		resource.Resource().Attributes().PutStr("region", "eu")
		resource.ScopeLogs().At(0).LogRecords().At(0).Attributes().Remove("password")
		return nil
	}
	assert.Equal(t, row{"shop", now, fields{"user": "u", "region": "eu"}}, s.one(`{"user": "u", "password": "p"}`))
}

func TestOnlyARetryableFaultAsksForARetry(t *testing.T) {
	s, fault := newServer(t), errors.New("the disk is full")
	s.next = func(context.Context, plog.Logs) error { return fault }
	reply := s.post(BatchPath+"shop", `[{"data": {"a": 1}}]`)
	assert.Contains(t, s.refusal(http.StatusServiceUnavailable, reply), "the disk is full")
	assert.Equal(t, "1", reply.Header().Get("Retry-After"))
	fault = consumererror.NewPermanent(fault)
	assert.Contains(t, s.refusal(http.StatusBadRequest, s.post(EventPath+"shop", `{"a": 1}`)), "the disk is full")
}

func FuzzBatch(f *testing.F) {
	f.Add(`[{"time": 1.5, "samplerate": 2, "data": {"trace.trace_id": "t", "trace.span_id": 1, "duration_ms": "2", "a": [{"b": "\n"}]}}]`, false)
	f.Add(pack(f, []any{fields{"time": time.Unix(5, 5), "data": fields{"trace.trace_id": []byte{1}, "trace.parent_id": "", "a": []any{fields{"b": 1.5}}}}}), true)
	f.Add("\xdd\xff\xff\xff\xff\x81\xa4data\xdf\xff\xff\xff\xff", true)
	f.Fuzz(func(t *testing.T, body string, packed bool) {
		s := newServer(t)
		reply := s.post(BatchPath+"shop", body, "Content-Type", map[bool]string{true: msgpack}[packed])
		require.Less(t, reply.Code, http.StatusInternalServerError)
		require.Len(t, s.rows, strings.Count(reply.Body.String(), `{"status":202}`))
	})
}
