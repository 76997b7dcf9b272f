package honeycomb_test

import (
	"context"
	"encoding/xml"
	"fmt"
	"math"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/internal/fakeaws"
	"github.com/spanieldb/spaniel/internal/querytest"
)

func TestAStoredQueryIsKeptAsItWasWritten(t *testing.T) {
	c := start(t)
	const filters = `"filters":[{"column":"n","op":">","value":9007199254740993}]`
	id := c.storeQuery("shop", `{"filter_combination":"AND", "limit":5, `+filters+`}`)
	echo := c.text("GET /1/queries/SHOP/"+id, "", http.StatusOK)
	assert.JSONEq(t, `{"id":"`+id+`","limit":5,`+filters+`}`, echo)
	assert.Contains(t, echo, "9007199254740993")
	assert.Equal(t, id, c.storeQuery("shop", echo))
	assert.NotEqual(t, id, c.storeQuery("__all__", echo))
	c.refused("GET /1/queries/__all__/"+id, "", http.StatusNotFound, "id: ")
	c.refused("POST /1/query_results/__all__", `{"query_id":"`+id+`"}`, http.StatusNotFound, "query_id: ")
}

func TestAResultOutlivesItsData(t *testing.T) {
	c := start(t)
	const spec = `{"time_range":60,"breakdowns":["name"],"calculations":[{"op":"SUM","column":"n"}]}`
	location := c.begin("shop", spec, "")
	result := c.await(location)
	assert.Equal(t, fields{"name": "GET /", "SUM(n)": 55.0}, result.Data.Results[0].Data)
	assert.Len(t, result.Data.Series, 1)
	assert.Subset(t, result.Query, fields{"id": c.storeQuery("shop", spec), "time_range": 60.0})
	assert.Equal(t, base+location, result.Links["query_url"])
	image := c.text("GET "+result.Links["graph_image_url"], "", http.StatusOK)
	c.refused("GET /1/query_results/__all__/"+result.ID, "", http.StatusNotFound, "id: ")

	c.Flush()
	c.Advance(2 * c.Options.Store.Retention)
	c.Flush()
	c.Restart()
	require.Zero(t, c.Rows())
	assert.Equal(t, result, c.await(location))
	assert.Equal(t, image, c.text("GET "+result.Links["graph_image_url"], "", http.StatusOK))

	querytest.Rewrite(t, filepath.Join(c.Options.Folder, "saved", "results", result.ID), func(b []byte) []byte { return querytest.Flipped(b, 40) })
	c.refused("GET "+location, "", http.StatusServiceUnavailable, "checksum")
}

func TestTheOptionsOfARun(t *testing.T) {
	c := start(t)
	c.Send(querytest.Spans(11, 1490))
	spec := `{"breakdowns":["n"],"limit":2}`
	plain := c.run("shop", spec, "").Data
	assert.Len(t, plain.Results, 2)
	assert.Nil(t, plain.Total)
	assert.Nil(t, plain.Other)

	long := c.run("shop", spec, `,"disable_series":true,"limit":1200,"disable_total_by_aggregate":false,"disable_other_by_aggregate":false`)
	assert.Len(t, long.Data.Results, 1200)
	assert.Equal(t, []fields{}, long.Data.Series)
	require.NotNil(t, long.Data.Total)
	assert.Equal(t, []any{1500.0, 300.0}, []any{long.Data.Total.Data["COUNT"], long.Data.Other.Data["COUNT"]})
	direct := decode[struct{ Data fields }](c, "POST /1/query/shop?other=true", querytest.AllTime(`"breakdowns":["n"]`), http.StatusOK).Data
	assert.Contains(t, direct, "other_by_aggregate")
	assert.NotContains(t, direct, "total_by_aggregate")

	c.text("DELETE "+long.Links["query_url"], "", http.StatusNoContent)
	c.refused("GET "+long.Links["query_url"], "", http.StatusNotFound, "id: ")
}

func TestExamplesAreTracesOfTheGroupThatPassTheFilters(t *testing.T) {
	bucket := fakeaws.StartS3(t)
	c := start(t, querytest.WithBucket(bucket, 0), func(o *node.Options) { o.Partitions, o.Store.BlockRows = 3, 64 })
	check := func() {
		const derivedFields = `"calculated_fields":[{"name":"rest","expression":"$n % 7"},{"name":"size","expression":"IF($n < 12, \"small\", $n < 900, \"large\")"}],`
		for _, filter := range []string{"n", "root.n"} {
			groups := c.run("shop", `{`+derivedFields+`"breakdowns":["rest","size"],"limit":17,"filters":[{"column":"`+filter+`","op":">","value":3}]}`, "").Data.Results
			require.NotEmpty(t, groups)
			for _, g := range groups {
				distinct := map[int64]bool{}
				for _, id := range g.Examples {
					n, err := strconv.ParseInt(id, 16, 64)
					require.NoError(t, err)
					var size any
					if distinct[n] = true; n < 12 {
						size = "small"
					} else if n < 900 {
						size = "large"
					}
					assert.Equal(t, []any{true, float64(n % 7), size}, []any{n > 3, g.Data["rest"], g.Data["size"]}, id)
				}
				assert.Len(t, distinct, min(3, int(g.Data["COUNT"].(float64))), g)
			}
		}
	}
	c.Send(querytest.Spans(11, 500))
	check()
	c.Flush()
	c.Send(querytest.Spans(511, 500))
	check()
	c.Flush()
	check()
}

func TestAGroupWithFewTracesHasEachOnce(t *testing.T) {
	c := start(t)
	for i, id := range []pcommon.TraceID{{1}, {1}, {}} {
		traces := querytest.Spans(100*(i+1), 50)
		for _, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
			span.SetTraceID(id)
			span.SetName(map[bool]string{true: "untraced", false: "long"}[id.IsEmpty()])
		}
		c.Send(traces)
		c.Flush()
	}
	groups := c.run("shop", `{"breakdowns":["name"]}`, "").Data.Results
	assert.Equal(t, [][]string{{"01000000000000000000000000000000"}, {}}, [][]string{groups[0].Examples, groups[1].Examples})
}

func TestTheSearchForExamplesEndsOnceItHasEnough(t *testing.T) {
	bucket := fakeaws.StartS3(t)
	c := start(t, querytest.WithBucket(bucket, 0), func(o *node.Options) { o.Engine.Workers = 1 })
	c.Flush()
	c.Send(querytest.Spans(11, 10))
	plan, err := query.Parse([]byte("{}"), query.Options{Dataset: "shop", Now: c.Now()})
	require.NoError(t, err)
	result, err := c.Node.Query(t.Context(), plan, false)
	require.NoError(t, err)
	defer result.Close()
	bucket.Intercept(fakeaws.Outage)
	ids, err := c.Node.Examples(t.Context(), plan, result.Totals, false)
	require.NoError(t, err, "the head has enough")
	assert.Len(t, ids[0], 3)
}

func TestAResultDoesWithoutExamplesThatCannotBeRead(t *testing.T) {
	bucket := fakeaws.StartS3(t)
	runner := bucket.Runner()
	thenRefuse := fakeaws.Func(func(ctx context.Context, payload []byte) ([]byte, error) {
		defer bucket.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if filepath.Ext(r.URL.Path) == ".segment" {
				fakeaws.Refuse(w, http.StatusForbidden, "AccessDenied")
			} else {
				server.ServeHTTP(w, r)
			}
		})
		return runner.Invoke(ctx, payload)
	})
	c := start(t, querytest.WithBucket(bucket, 0), querytest.WithLambda(fakeaws.StartLambda(t, thenRefuse), 1))
	c.Flush()
	result := c.run("shop", "{}", "")
	assert.Equal(t, 10.0, result.Data.Results[0].Data["COUNT"])
	assert.Equal(t, []string{}, result.Data.Results[0].Examples)
	assert.Contains(t, strings.Join(result.Warnings, ""), "may lack example traces")
}

func TestARunThatFails(t *testing.T) {
	c := start(t)
	traces := querytest.Spans(11, 100)
	for i, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		span.Attributes().PutStr("text", fmt.Sprint(i, strings.Repeat("x", 100_000)))
	}
	c.Send(traces)
	large := c.await(c.begin("shop", `{"breakdowns":["text"]}`, ""))
	assert.Contains(t, large.Error, "over the limit of 16 MiB")
	assert.Nil(t, large.Data)
	assert.Contains(t, c.text("GET "+large.Links["graph_image_url"], "", http.StatusOK), "over the limit")

	c.Flush()
	id := c.storeQuery("shop", `{"breakdowns":["n"]}`)
	segment := c.Files("*.segment")[0]
	querytest.Rewrite(t, segment, func(b []byte) []byte { return b[:100] })
	c.Restart()
	assert.Contains(t, c.await(c.create("/1/query_results/shop", `{"query_id":"`+id+`"}`)).Error, segment)
	partial := c.call("POST /1/query_results/shop?allow_partial=true", `{"query_id":"`+id+`"}`, http.StatusCreated)["id"].(string)
	assert.Empty(t, c.await("/1/query_results/shop/"+partial).Error)
	assert.Equal(t, true, c.call("GET /1/query_results/shop/"+partial, "", http.StatusOK)["partial"])

	c.Restart(func(o *node.Options) { o.MinFreeBytes = math.MaxInt64 })
	c.refused("POST /1/query_results/shop", `{"query_id":"`+id+`"}`, http.StatusServiceUnavailable, "nearly full")
}

func TestRunsAreBoundedAndARestartEndsThem(t *testing.T) {
	bucket := fakeaws.StartS3(t)
	var stalled atomic.Int32
	stall := fakeaws.Func(func(ctx context.Context, _ []byte) ([]byte, error) {
		stalled.Add(1)
		<-ctx.Done()
		return nil, ctx.Err()
	})
	c := start(t, querytest.WithBucket(bucket, 0), querytest.WithLambda(fakeaws.StartLambda(t, stall), 100))
	c.Flush()
	body := `{"query_id":"` + c.storeQuery("shop", `{"breakdowns":["n"]}`) + `"}`
	var runs []string
	for range 64 {
		runs = append(runs, c.create("/1/query_results/shop", body))
	}
	c.refused("POST /1/query_results/shop", body, http.StatusTooManyRequests, "64 query results are pending")
	require.Eventually(t, func() bool { return stalled.Load() >= 4 }, time.Minute, time.Millisecond)
	assert.EqualValues(t, 4, stalled.Load())
	assert.Subset(t, c.call("GET "+runs[0], "", http.StatusOK), fields{"complete": false})
	c.refused("DELETE "+runs[0], "", http.StatusConflict, "has not ended")

	c.Restart(func(o *node.Options) { o.Lambda = nil })
	for _, run := range runs {
		assert.Contains(t, c.await(run).Error, "the node stopped")
	}
	assert.Len(t, c.await(c.create("/1/query_results/shop", body)).Data.Results, 10)
}

func TestAGraphShowsTheSeriesAndKeepsTextAsText(t *testing.T) {
	c := start(t)
	const markup = `</text><script>alert(1)</script>&`
	traces := querytest.Spans(11, 3)
	for i, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		span.SetName(markup)
		span.SetStartTimestamp(pcommon.Timestamp(querytest.Epoch+[]int{0, 10, 50}[i]) * 1e9)
		span.Attributes().PutDouble("<x>\x00", []float64{math.MaxFloat64, -math.MaxFloat64, 0}[i])
	}
	c.Send(traces)
	result := c.run("shop", `{"start_time":1700000000,"time_range":100,"granularity":10,"breakdowns":["name"],
		"calculations":[{"op":"MAX","column":"<x>\u0000"},{"op":"HEATMAP","column":"n"}]}`, "")
	var image struct {
		Texts []string `xml:"text"`
		Paths []struct {
			D string `xml:"d,attr"`
		} `xml:"path"`
		Rects []struct{} `xml:"rect"`
	}
	text := c.text("GET "+result.Links["graph_image_url"], "", http.StatusOK)
	require.NoError(t, xml.Unmarshal([]byte(text), &image))
	assert.NotContains(t, text, "<script")
	assert.Equal(t, "MAX(<x>\uFFFD)", image.Texts[0])
	assert.Contains(t, image.Texts, `1.7976931348623157e+308 "`+markup+`"`)
	assert.Equal(t, "M70.0 27.0h0L133.0 167.0M385.0 97.0h0", image.Paths[0].D)
	assert.Len(t, image.Rects, 3+13, "the background, two frames, and a cell for each value of n")
}
