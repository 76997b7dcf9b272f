package honeycomb_test

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/internal/querytest"
	"github.com/spanieldb/spaniel/receiver/api"
	"github.com/spanieldb/spaniel/receiver/honeycomb"
)

func TestQueriesAndRunsAreTracedAndHonourNoCache(t *testing.T) {
	c := start(t, func(o *node.Options) { o.Engine.ResultCacheBytes = 64 << 20 })
	c.Flush()
	router, traced := api.NewRouter(zap.NewNop(), time.Minute), make(chan api.Query, 1)
	router.OnQuery = func(q api.Query) { traced <- q }
	honeycomb.Register(router, c.Node)
	spec := querytest.AllTime(`"breakdowns":["n"]`)
	for target, body := range map[string]string{"/1/query/shop": spec, "/1/query_results/shop": `{"query_id":"` + c.storeQuery("shop", spec) + `"}`} {
		rowsRead := func(cacheControl string) int64 {
			w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), "POST", target, strings.NewReader(body))
			r.Header.Set("Cache-Control", cacheControl)
			router.ServeHTTP(w, r)
			require.Less(t, w.Code, 300, w.Body.String())
			return (<-traced).RowsRead
		}
		rowsRead("")
		rowsRead("")
		assert.Equal(t, []int64{0, 10}, []int64{rowsRead(""), rowsRead("max-age=0, No-Cache")}, target)
	}
}
