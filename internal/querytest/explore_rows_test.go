package querytest

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/internal/fakeaws"
)

func (s *Server) rowsAs(accept, target, body string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(s.t.Context(), http.MethodPost, target, strings.NewReader(body))
	r.Header.Set("Accept", accept)
	s.routes.ServeHTTP(w, r)
	return w
}

func TestPagesHaveEachOfEqualRowsOnce(t *testing.T) {
	s := Start(t, func(o *node.Options) { o.Partitions, o.Store.BlockRows = 2, 16 })
	want, got := map[any]int{}, map[any]int{}
	for batch := range 3 {
		logs := plog.NewLogs()
		records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
		for n := range 60 {
			record, body := records.AppendEmpty(), []any{"same", "500", 500.0, fmt.Sprint(batch, n)}[n%4]
			record.SetTimestamp(Epoch * 1e9)
			require.NoError(t, record.Body().FromRaw(body))
			want[body]++
		}
		if s.SendLogs(logs); batch == 0 {
			s.Flush()
		}
	}
	for page, cursor := 0, ""; page == 0 || cursor != ""; page++ {
		var reply rowsReply
		s.post("/1/rows/__all__", AllTime(fmt.Sprintf(`"limit":%d,"cursor":%q`, 5+page%4, cursor)), &reply)
		for _, row := range reply.Rows {
			got[row.Data["body"]]++
		}
		if cursor = reply.Next; page == 9 {
			s.Flush()
		}
	}
	require.Equal(t, want, got)
}

func TestACursorKeepsTheFirstPagesTimeRange(t *testing.T) {
	first, err := query.ParseRows([]byte(`{"time_range":60}`), query.Options{Now: time.Unix(Epoch, 0)})
	require.NoError(t, err)
	second, err := query.ParseRows(fmt.Appendf(nil, `{"time_range":60,"cursor":%q}`, first.Cursor(query.Place{})), query.Options{Now: time.Unix(Epoch+45, 0)})
	require.NoError(t, err)
	require.Equal(t, first.Plan.Grid, second.Plan.Grid)
}

func TestNewestRowsOpenOnlyTheNewestSegments(t *testing.T) {
	const segments, each = 12, 50
	s := Start(t, WithBucket(fakeaws.StartS3(t), 0), func(o *node.Options) { o.Store.SegmentRows = each })
	for i := range segments {
		s.sendSpans(1+i*each, each, func(n int, span ptrace.Span) { span.SetStartTimestamp(pcommon.Timestamp(Epoch+n) * 1e9) })
	}
	s.Flush()
	var reply struct {
		rowsReply
		Stats struct {
			Read     int `json:"rows_read"`
			Segments map[string]int
		}
	}
	s.post("/1/rows/shop", AllTime(`"limit":3,"columns":["n"]`), &reply)
	require.Equal(t, map[string]any{"n": float64(segments * each)}, reply.Rows[0].Data)
	require.Equal(t, segments, reply.Stats.Segments["s3"])
	require.LessOrEqual(t, reply.Stats.Read, 3*each)
}

func TestRowsAsCSVAndJSONLines(t *testing.T) {
	s, values := Start(t), []any{"=1+1", " @SUM(A1)", "\t-x", "+49 30", -5, "-5", "a,\"b\"\nc", nil}
	s.sendSpans(1, len(values), func(n int, span ptrace.Span) { put(span.Attributes(), "=cell", values[n-1]) })
	const spec = `"columns":["=cell","nevér"],"orders":[{"column":"n"}],"limit":`
	w := s.rowsAs("text/html;q=0.9, text/csv", "/1/rows/shop", AllTime(spec+"8"))
	require.Equal(t, "text/csv; charset=utf-8", w.Header().Get("Content-Type"))
	require.Contains(t, w.Header().Get("Spaniel-Warning"), `nev\u00e9r`)
	require.Empty(t, w.Header().Get("Spaniel-Next"))
	table, err := csv.NewReader(w.Body).ReadAll()
	require.NoError(t, err)
	require.Equal(t, []string{"time", "dataset", "'=cell", "nevér"}, table[0])
	for i, cell := range []string{"'=1+1", "' @SUM(A1)", "'\t-x", "'+49 30", "-5", "-5", "a,\"b\"\nc", ""} {
		require.Equal(t, []string{"2023-11-14T22:13:20.000000000Z", "shop", cell, ""}, table[i+1])
	}
	require.Contains(t, s.rowsAs("text/csv", "/1/rows/shop", AllTime(`"limit":1`)).Body.String(), ",duration_ms,")

	w = s.rowsAs("application/x-ndjson", "/1/rows/shop", AllTime(spec+"7"))
	require.Equal(t, len(values)-1, strings.Count(w.Body.String(), "\n"))
	w = s.rowsAs("application/jsonl", "/1/rows/shop", AllTime(spec+`7,"cursor":"`+w.Header().Get("Spaniel-Next")+`"`))
	require.JSONEq(t, `{"time":"2023-11-14T22:13:20.000000000Z","dataset":"shop","data":{}}`, w.Body.String())
	require.Equal(t, http.StatusNotAcceptable, s.rowsAs("image/png", "/1/rows/shop", "{}").Code)
}

func TestValuesOfIdsAreCutToTheNewestParts(t *testing.T) {
	const each = 2000
	s := Start(t, func(o *node.Options) { o.Store.SegmentRows, o.Engine.QueryBytes = each, 4<<20 })
	for i := range 6 {
		s.Send(Spans(1+i*each, each))
	}
	s.Flush()
	for fields, want := range map[string]string{
		`"column":"name"`: "{false [{GET / 12000}]}",
		`"column":"trace.span_id","prefix":"00000000000001A","limit":1`: "{false [{00000000000001a0 1}]}",
		`"column":"trace.trace_id","limit":1`:                           "{true [{00000000000000000000000000000001 1}]}",
	} {
		var reply struct {
			Cut    bool
			Values []struct{ Value, Count any }
		}
		s.post("/1/values/shop", AllTime(fields), &reply)
		require.Equal(t, want, fmt.Sprint(reply))
	}
}

func TestExploringNamesWhatItCannotRead(t *testing.T) {
	s := Start(t)
	s.Send(Spans(1, 10))
	s.Flush()
	s.Send(Spans(11, 10))
	require.NoError(t, os.Truncate(s.Files("*.segment")[0], 10))
	for route, body := range map[string]string{
		"rows": AllTime(`"limit":50`), "values": AllTime(`"column":"n"`), "bubbleup": `{"query":` + AllTime(`"limit":1`) + `,` + slowSpans + `}`,
	} {
		require.Equal(t, http.StatusServiceUnavailable, s.Ask("/1/"+route+"/shop", body).Status, route)
		answer := s.Ask("/1/"+route+"/shop?allow_partial=true", body)
		require.Equal(t, http.StatusOK, answer.Status, route)
		require.Len(t, answer.Missing, 1, route)
	}
	require.Contains(t, s.rowsAs("text/csv", "/1/rows/shop?allow_partial=true", AllTime(`"limit":1`)).Header().Get("Spaniel-Missing"), "segment")
}

func TestExploringNamesTheFieldAtFault(t *testing.T) {
	s := Start(t)
	s.Send(Spans(1, 2))
	var first rowsReply
	s.post("/1/rows/shop", AllTime(`"limit":1`), &first)
	const bad = `[{"column":"n","op":"near"}]`
	for _, c := range []struct{ route, body, field string }{
		{"rows", `{"limit":10001}`, "limit"},
		{"rows", `{"havings":[]}`, "havings"},
		{"rows", `{"columns":["n","none.n"]}`, "columns[1]"},
		{"rows", `{"orders":[{},{"column":"n"}]}`, "orders[0].column"},
		{"rows", `{"orders":[{"op":"COUNT"}]}`, "orders[0].op"},
		{"rows", `{"filters":` + bad + `}`, "filters[0].op"},
		{"rows", `{"cursor":"abc"}`, "cursor"},
		{"rows", `{"columns":["n"],"cursor":"` + first.Next + `"}`, "cursor"},
		{"values", `{}`, "column"},
		{"values", `{"column":"n","prefix":1}`, "prefix"},
		{"values", `{"column":"root.n"}`, ""},
		{"values", `{"column":"n","filter_combination":"OR","filters":` + bad + `}`, "filters[0].op"},
		{"bubbleup", `{` + slowSpans + `}`, "query"},
		{"bubbleup", `{"query":{}}`, "selection"},
		{"bubbleup", `{"query":{"filtres":[]},` + slowSpans + `}`, "query.filtres"},
		{"bubbleup", `{"query":{"filters":` + bad + `},` + slowSpans + `}`, "query.filters[0].op"},
		{"bubbleup", `{"query":{},"selection":` + bad + `}`, "selection[0].op"},
		{"bubbleup", `{"query":{},"time_box":{"start_time":5,"end_time":5}}`, "time_box.end_time"},
	} {
		field, _, _ := strings.Cut(s.Ask("/1/"+c.route+"/shop", c.body).Detail, ": ")
		require.Equal(t, c.field, field, c.body)
	}
}
