package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/internal/instance"
)

func TestBadQueryNamesTheField(t *testing.T) {
	s := serve(t, nil)
	check := func(field, parameters, specification string) {
		t.Run(field, func(t *testing.T) {
			reply := s.in(t).call(http.MethodPost, "/1/query/__all__"+parameters, specification)
			p := requireProblem(t, reply, http.StatusUnprocessableEntity)
			require.Len(t, p.TypeDetail, 1)
			assert.Equal(t, field, p.TypeDetail[0].Field)
			assert.Contains(t, p.Detail, field)
		})
	}
	for _, c := range [][2]string{
		{"calculation", `{"calculation": []}`},
		{"calculations", `{"calculations": "COUNT"}`},
		{"calculations[1].op", `{"calculations": [{"op": "COUNT"}, {"op": "MEDIAN", "column": "x"}]}`},
		{"calculations[0].column", `{"calculations": [{"op": "P99"}]}`},
		{"calculations[0].colum", `{"calculations": [{"op": "SUM", "colum": "x"}]}`},
		{"filters[0]", `{"filters": ["x = 1"]}`},
		{"filters[0].op", `{"filters": [{"column": "x", "op": "~", "value": 1}]}`},
		{"filters[0].column", `{"filters": [{"op": "exists"}]}`},
		{"filters[0].value", `{"filters": [{"column": "x", "op": "="}]}`},
		{"filters[0].value", `{"filters": [{"column": "x", "op": "in", "value": 1}]}`},
		{"filters[0].value", `{"filters": [{"column": "x", "op": "exists", "value": 1}]}`},
		{"filters[0].value[1]", `{"filters": [{"column": "x", "op": "in", "value": [1, {}]}]}`},
		{"filter_combination", `{"filter_combination": "XOR"}`},
		{"breakdowns[1]", `{"breakdowns": ["x", 7]}`},
		{"orders[0]", `{"orders": [{"op": "MAX", "column": "x"}]}`},
		{"orders[0].column", `{"orders": [{"column": "x"}]}`},
		{"orders[0].order", `{"orders": [{"op": "COUNT", "order": "up"}]}`},
		{"havings[0].value", `{"havings": [{"calculate_op": "COUNT", "op": ">", "value": "many"}]}`},
		{"havings[0].op", `{"havings": [{"calculate_op": "COUNT", "op": "contains", "value": 1}]}`},
		{"limit", `{"limit": 0}`},
		{"limit", `{"limit": 1.5}`},
		{"time_range", `{"time_range": -60}`},
		{"time_range", `{"start_time": 100, "end_time": 200, "time_range": 50}`},
		{"start_time", `{"start_time": 1740830400000}`},
		{"end_time", `{"start_time": 200, "end_time": 100}`},
		{"granularity", `{"time_range": 86400, "granularity": 1}`},
		{"usage_mode", `{"usage_mode": "yes"}`},
	} {
		check(c[0], "", c[1])
	}
	check("series", "?series=maybe", "{}")
	check("allow_partial", "?allow_partial=maybe", "{}")
	check("serie", "?serie=false", "{}")
}

func TestBadRequestSaysWhatIsWrong(t *testing.T) {
	s := serve(t, nil)
	check := func(status int, mention, method, path, body string) {
		t.Helper()
		assert.Contains(t, requireProblem(t, s.call(method, path, body), status).Detail, mention)
	}
	query := instance.QueryPath(allDatasets)
	for _, body := range []string{"", `{"limit": `, "[]", "{} {}"} {
		check(http.StatusBadRequest, "JSON", http.MethodPost, query, body)
	}
	check(http.StatusRequestEntityTooLarge, "limit", http.MethodPost, query, "{"+strings.Repeat(" ", 1<<20)+"}")
	check(http.StatusNotFound, "nowhere", http.MethodPost, instance.QueryPath("nowhere"), "{}")
	check(http.StatusNotFound, "/1/nothing", http.MethodGet, "/1/nothing", "")
	check(http.StatusMethodNotAllowed, "GET", http.MethodGet, query, "")
}

func TestTraceLookupTakesAnyFormOfAnID(t *testing.T) {
	s := serve(t, nil)
	traces, _ := oneSpan("shop", 0xabc)
	s.send(traces)
	for id, status := range map[string]int{
		"abc": http.StatusOK, "00ABC": http.StatusOK, "abd": http.StatusNotFound,
		"xyz": http.StatusBadRequest, strings.Repeat("0", 30) + "abc": http.StatusBadRequest,
	} {
		assert.Equal(t, status, s.call(http.MethodGet, instance.TracePath(id), "").Status, id)
	}
}
