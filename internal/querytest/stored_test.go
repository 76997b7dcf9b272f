package querytest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

func (r *round) create(target string, body any) (id string) {
	status, text := r.server.Do(http.MethodPost, target, jsonOf(body))
	require.Contains(r.t, []int{http.StatusOK, http.StatusCreated}, status, "%s %s\n%s", target, jsonOf(body), text)
	var created struct{ ID string }
	require.NoError(r.t, json.Unmarshal([]byte(text), &created))
	return created.ID
}

// storeFields gives a query whose first calculated fields are stored derived columns instead, until forget.
func (r *round) storeFields(q request) (_ *request, forget func()) {
	const route, longest = "/1/derived_columns/" + allDatasets, 4095
	var ids []string
	q.CalculatedFields = slices.Clone(q.CalculatedFields)
	for {
		i := slices.IndexFunc(q.CalculatedFields, func(f map[string]string) bool { return f["name"] == fmt.Sprint("field ", len(ids)) })
		if i < 0 || len(q.CalculatedFields[i]["expression"]) > longest || len(ids) > 0 && r.oneIn(2) {
			break
		}
		ids = append(ids, r.create(route, map[string]string{"alias": q.CalculatedFields[i]["name"], "expression": q.CalculatedFields[i]["expression"]}))
		q.CalculatedFields = slices.Delete(q.CalculatedFields, i, i+1)
	}
	return &q, func() {
		for _, id := range slices.Backward(ids) {
			status, text := r.server.Do(http.MethodDelete, route+"/"+id, "")
			require.Equal(r.t, http.StatusNoContent, status, text)
		}
	}
}

// runStored gives the stored result of a query, or nil if it is too large to be stored.
func (r *round) runStored(q *request) *reply {
	dataset, spec := url.PathEscape(q.dataset), *q
	run := map[string]any{"disable_series": !q.series, "disable_total_by_aggregate": !q.totals, "disable_other_by_aggregate": !q.other}
	if q.Limit > 1000 { // only a run may ask for so many
		run["limit"], spec.Limit = q.Limit, 1
	}
	run["query_id"] = r.create("/1/queries/"+dataset, spec)
	id := r.create("/1/query_results/"+dataset, run)
	var result struct {
		reply
		Times    times
		Complete bool
		Error    string
	}
	for ; !result.Complete; time.Sleep(time.Millisecond) {
		status, text := r.server.Do(http.MethodGet, "/1/query_results/"+dataset+"/"+id, "")
		require.Equal(r.t, http.StatusOK, status, text)
		require.NoError(r.t, json.Unmarshal([]byte(text), &result))
	}
	if strings.Contains(result.Error, "over the limit of 16 MiB") {
		return nil
	}
	require.Empty(r.t, result.Error, jsonOf(q))
	result.Query, result.stored = result.Times, true
	return &result.reply
}

// checkExamples wants three of the traces of each group, or all if it has fewer. A search that ran out of time may have less.
func (j judge) checkExamples(warnings []string) error {
	const most, longestID = 3, 128
	hurried := slices.Contains(warnings, "some groups may lack example traces: context deadline exceeded")
	for _, e := range j.Results {
		traces := map[string]bool{}
		for _, r := range j.groups[j.groupID(e.Data)].rows {
			if id, _ := r.fields["trace.trace_id"].(string); id != "" && len(id) <= longestID {
				traces[id] = true
			}
		}
		if want := min(len(traces), most); len(e.Examples) > want || len(e.Examples) < want && !hurried {
			return fmt.Errorf("result %v has %d traces, but the examples are %q; warnings: %q", e.Data, len(traces), e.Examples, warnings)
		}
		for _, id := range e.Examples {
			if !traces[id] {
				return fmt.Errorf("result %v: the example %s is repeated, or not of the group", e.Data, id)
			}
			delete(traces, id)
		}
	}
	return nil
}
