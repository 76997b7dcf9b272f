package honeycomb_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/internal/querytest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// base is where the requests of a querytest.Server seem to go.
const base = "http://example.com"

type fields = map[string]any

// client has a node with ten spans of the dataset "shop". A request is a method and a path, such as "GET /1/auth".
type client struct {
	*querytest.Server
	t *testing.T
}

func start(t *testing.T, changes ...func(*node.Options)) client {
	c := client{querytest.Start(t, changes...), t}
	c.Send(querytest.Spans(1, 10))
	return c
}

func (c client) text(request, body string, status int) string {
	c.t.Helper()
	method, target, _ := strings.Cut(request, " ")
	got, reply := c.Do(method, target, body)
	require.Equal(c.t, status, got, "%s %s: %s", request, body, reply)
	return reply
}

func decode[T any](c client, request, body string, status int) (reply T) {
	c.t.Helper()
	require.NoError(c.t, json.Unmarshal([]byte(c.text(request, body, status)), &reply))
	return reply
}

func (c client) call(request, body string, status int) fields {
	c.t.Helper()
	return decode[fields](c, request, body, status)
}

// create gives the path of what a POST has made.
func (c client) create(path, body string) string {
	c.t.Helper()
	return path + "/" + c.call("POST "+path, body, http.StatusCreated)["id"].(string)
}

func (c client) refused(request, body string, status int, detail string) {
	c.t.Helper()
	assert.Contains(c.t, c.call(request, body, status)["detail"], detail, "%s %s", request, body)
}

type storedResult struct {
	ID       string
	Complete bool
	Error    string
	Warnings []string
	Query    fields
	Links    map[string]string
	Data     *struct {
		Results []struct {
			Data     fields
			Examples []string `json:"example_trace_ids"`
		}
		Series []fields
		Total  *struct{ Data fields } `json:"total_by_aggregate"`
		Other  *struct{ Data fields } `json:"other_by_aggregate"`
	}
}

func (c client) storeQuery(dataset, spec string) string {
	c.t.Helper()
	return c.call("POST /1/queries/"+dataset, spec, http.StatusOK)["id"].(string)
}

// begin stores a query and starts a run. Its options, such as `,"limit":1`, follow the query's id.
func (c client) begin(dataset, spec, options string) (path string) {
	c.t.Helper()
	return c.create("/1/query_results/"+dataset, `{"query_id":"`+c.storeQuery(dataset, spec)+`"`+options+`}`)
}

func (c client) await(path string) (result storedResult) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); !result.Complete; time.Sleep(time.Millisecond) {
		require.True(c.t, time.Now().Before(deadline), "%s is still pending", path)
		result = decode[storedResult](c, "GET "+path, "", http.StatusOK)
	}
	return result
}

func (c client) run(dataset, spec, options string) storedResult {
	c.t.Helper()
	result := c.await(c.begin(dataset, spec, options))
	require.Empty(c.t, result.Error)
	return result
}
