package querytest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/task"
)

// checkExploring checks rows, BubbleUp and value suggestions.
func (r *round) checkExploring(a asker) {
	for range 3 {
		r.checkRows(a)
		r.checkValues(a)
	}
	r.checkBubbleUp(a)
}

// scope is a request of which only the choice of rows matters, with the rows that it chooses.
type scope struct {
	*request
	selected []row
	body     map[string]any
}

func (r *round) scope(a asker) scope {
	q := a.request()
	for r.columns[strings.ToLower(q.dataset)] == nil {
		q = a.request()
	}
	start, end := q.times(r.server.Now().Unix() + 1)
	q.StartTime, q.EndTime, q.TimeRange = new(max(start, 0)), end, 0
	s, rows := scope{request: q}, r.rows
	for _, widen := range q.widenings {
		rows = widen(rows)
	}
	s.selected, _ = q.evaluate(rows, period{start: start, end: end})
	s.body = map[string]any{"start_time": q.StartTime, "end_time": end, "filters": q.Filters, "usage_mode": q.UsageMode,
		"filter_combination": q.Combination, "calculated_fields": q.CalculatedFields}
	return s
}

// column picks one that a request may read beside those of its specification.
func (s scope) column(a asker) string {
	if len(s.CalculatedFields) > 0 && a.oneIn(2) {
		return pick(a.dice, s.CalculatedFields...)["name"]
	}
	return a.column()
}

// ownFields leaves out the fields that a row has of other spans, and is_root.
func ownFields(fields map[string]any) map[string]any {
	own := maps.Clone(fields)
	maps.DeleteFunc(own, func(name string, v any) bool {
		return v == nil || name == "is_root" || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
	return own
}

// explore asks a route, and gives a description of the request.
func (r *round) explore(route string, s scope, body, reply any) (asked string) {
	target := "/1/" + route + "/" + url.PathEscape(s.dataset)
	r.function.begin()
	status, text := r.server.Do(http.MethodPost, target, jsonOf(body))
	asked = target + " " + jsonOf(body)
	require.Equal(r.t, http.StatusOK, status, "%s\n%s", asked, text)
	var told struct {
		Warnings []string
		Stats    Stats
	}
	require.NoError(r.t, json.Unmarshal([]byte(text), &told), asked)
	require.NotContains(r.t, fmt.Sprint(told.Warnings), "Lambda", "the node must not have stood in for the function")
	require.NoError(r.t, json.Unmarshal([]byte(text), reply), asked)
	if len(s.selected) > 0 {
		r.note(told.Stats, map[string]task.Kind{"rows": task.FetchRows, "values": task.Aggregate, "bubbleup": task.Compare}[route], route)
	}
	return asked
}

type rowsReply struct {
	Next string
	Rows []struct {
		Time    time.Time
		Dataset string
		Data    map[string]any
	}
}

// shownRaw is shownAs for a row's own value, which stays a float even if it is a large whole one.
func shownRaw(v any) any {
	if is[float64](v) && isFinite(v) {
		return v.(float64) + 0 // which has no sign if it is zero
	}
	return shownAs(v)
}

func compareOrNull(a, b any, direction string) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return 1
	case b == nil:
		return -1
	case direction == "descending":
		return compareKeys(b, a)
	}
	return compareKeys(a, b)
}

// checkRows reads some pages, between which the layout may change.
func (r *round) checkRows(a asker) {
	s := r.scope(a)
	var columns []string
	if len(s.Breakdowns) > 0 || a.oneIn(2) {
		columns = append(slices.Clone(s.Breakdowns), s.column(a))
	}
	var orders []map[string]string
	for range pick(a.dice, 0, 0, 1, 1, 2) {
		orders = append(orders, map[string]string{"column": s.column(a), "order": pick(a.dice, "ascending", "descending")})
	}
	byTime := pick(a.dice, "descending", "descending", "ascending")
	s.body["columns"], s.body["orders"] = columns, append(slices.Clone(orders), map[string]string{"order": byTime})
	compare := func(x, y row) (order int) {
		for _, o := range orders {
			order = cmp.Or(order, compareOrNull(x.fields[o["column"]], y.fields[o["column"]], o["order"]))
		}
		return cmp.Or(order, compareOrNull(x.second, y.second, byTime), compareOrNull(x.nanos, y.nanos, byTime))
	}
	show := func(stored row) string {
		data := map[string]any{}
		for name, v := range ownFields(stored.fields) {
			if columns == nil {
				data[name] = shownRaw(v)
			}
		}
		for _, name := range columns {
			if v := stored.fields[name]; v != nil {
				data[name] = shownRaw(v)
			}
		}
		return fmt.Sprint(stored.second, stored.nanos, stored.dataset, jsonOf(data))
	}
	left := slices.SortedFunc(slices.Values(s.selected), compare)
	for range 4 {
		var page rowsReply
		limit := pick(a.dice, 1, 3, 20, 300)
		s.body["limit"] = limit
		asked := r.explore("rows", s, s.body, &page)
		require.Len(r.t, page.Rows, min(limit, len(left)), asked)
		for _, got := range page.Rows {
			shown, tie := fmt.Sprint(got.Time.Unix(), got.Time.Nanosecond(), strings.ToLower(got.Dataset), jsonOf(got.Data)), 0
			for ; show(left[tie]) != shown; tie++ {
				require.True(r.t, tie+1 < len(left) && compare(left[0], left[tie+1]) == 0, "%s\ngot  %s\nwant %s", asked, shown, show(left[0]))
			}
			left[tie], left = left[0], left[1:]
		}
		if require.Equal(r.t, len(left) > 0, page.Next != "", asked); page.Next == "" {
			return
		}
		s.body["cursor"] = page.Next
		r.disturb(30)
	}
}

func (r *round) checkValues(a asker) {
	s := r.scope(a)
	column, limit := s.column(a), pick(a.dice, 1, 5, 1000)
	field, test := "prefix", strings.HasPrefix
	if a.oneIn(2) {
		field, test = "contains", strings.Contains
	}
	text := []rune(strings.ToLower(textOf(a.operand(column))))
	typed, ignoreCase := string(text[:min(len(text), a.IntN(3))]), a.oneIn(3)
	s.body["column"], s.body["limit"], s.body[field], s.body["ignore_case"] = column, limit, typed, ignoreCase
	weights := map[string]float64{}
	for _, selected := range s.selected {
		if v := selected.fields[column]; v != nil && (test(textOf(v), typed) || ignoreCase && test(strings.ToLower(textOf(v)), typed)) {
			weights[textOf(v)] += selected.weight
		}
	}
	var got struct {
		Values []struct {
			Value any
			Count float64
		}
	}
	asked := r.explore("values", s, s.body, &got)
	require.Len(r.t, got.Values, min(limit, len(weights)), asked)
	heaviest := slices.Sorted(maps.Values(weights))
	for i, v := range got.Values {
		require.InEpsilon(r.t, heaviest[len(heaviest)-1-i], v.Count, 1e-9, asked)
		require.InEpsilon(r.t, weights[textOf(v.Value)], v.Count, 1e-9, "%s: %v", asked, v.Value)
	}
}
