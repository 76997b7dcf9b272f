package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ask puts a question to Spaniel.
func (c client) ask(q *question, round int) (answer, error) {
	switch {
	case q.Trace:
		return c.trace(q.traceIDs[round])
	case q.Request != nil:
		return c.request(q)
	}
	return c.query(q)
}

func (c client) query(q *question) (a answer, err error) {
	type entry struct {
		Time time.Time
		Data map[string]any
	}
	var reply struct {
		Complete bool
		Stats    struct{ Segments map[string]int }
		Data     struct{ Results, Series []entry }
	}
	s := &q.Spec
	a.ms, err = c.call(http.MethodPost, "/1/query/__all__"+pick(s.Granularity == 0, "?series=false", ""), must(json.Marshal(s)), &reply)
	if err == nil && !reply.Complete {
		err = errors.New("the reply is not complete")
	}
	read := func(e entry, second int64) row {
		r := toRow(&spec{}, append([]any{float64(second)}, each(s.Calculations, func(c term) any { return e.Data[c.label()] })...))
		r.key = each(s.Breakdowns, func(name string) any { return q.columns[name].asPeersHaveIt(e.Data[name]) })
		return r
	}
	a.segments = reply.Stats.Segments
	a.totals = each(reply.Data.Results, func(e entry) row { return read(e, 0) })
	a.series = each(reply.Data.Series, func(e entry) row {
		a.heatmap = a.heatmap || s.heatmap() >= 0 && e.Data[s.Calculations[s.heatmap()].label()] != nil
		return read(e, e.Time.Unix())
	})
	return a, err
}

// asPeersHaveIt turns a value of a mixed column into text.
func (c column) asPeersHaveIt(v any) any {
	if c.Type != "mixed" || v == nil {
		return v
	} else if number, ok := v.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(v)
}

func (c client) trace(id string) (a answer, err error) {
	type span struct {
		SpanID        string
		Events, Links []struct{}
	}
	var reply struct {
		Result struct {
			ResourceSpans []struct{ ScopeSpans []struct{ Spans []span } }
		}
	}
	a.ms, err = c.call(http.MethodGet, "/api/v3/traces/"+id, nil, &reply)
	for _, resource := range reply.Result.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, s := range scope.Spans {
				a.parts = append(a.parts, s.SpanID)
				a.parts = append(a.parts, slices.Repeat([]string{"span_event of " + s.SpanID}, len(s.Events))...)
				a.parts = append(a.parts, slices.Repeat([]string{"link of " + s.SpanID}, len(s.Links))...)
			}
		}
	}
	return a, err
}

func (c client) request(q *question) (a answer, err error) {
	start, end := strconv.FormatInt(q.Spec.StartTime, 10), strconv.FormatInt(q.Spec.EndTime, 10)
	length := strconv.FormatInt(q.Spec.EndTime-q.Spec.StartTime, 10)
	fill := strings.NewReplacer(`"$start"`, start, `"$end"`, end, "$start", start, "$end", end, "$length", length).Replace
	var reply map[string]any
	a.ms, err = c.call(pick(q.Request.Body == nil, http.MethodGet, http.MethodPost), fill(q.Request.Path), []byte(fill(string(q.Request.Body))), &reply)
	list, _ := reply[q.Request.List].([]any)
	a.items = len(list)
	return a, err
}

// count gives the stored rows of all the times that the harness sends, and the segments that hold them.
func (c client) count() (rows int, segments map[string]int, err error) {
	a, err := c.query(&question{Spec: spec{Calculations: []term{{Op: "COUNT"}}, UsageMode: true, StartTime: 1, EndTime: time.Now().Unix() + 7*day}})
	if err != nil {
		return 0, nil, err
	}
	return int(a.totals[0].low[0]), a.segments, nil
}

// sample takes the values from Spaniel itself, for when there is no oracle. They are groups of an hour in the middle of
// the range, which are few however large the data, and not its least ones, which bounds alone might find.
func (c client) sample(q *question, name string, n int) []any {
	const candidates = 1000
	middle := (q.Spec.StartTime + q.Spec.EndTime) / 2
	groups := must(c.query(&question{Spec: spec{
		Calculations: []term{{Op: "COUNT"}}, Filters: []term{{Column: name, Op: "exists"}}, Breakdowns: []string{name},
		Orders: []term{pick(q.Longest, term{Op: "COUNT", Order: "descending"}, term{Column: name})}, Limit: pick(q.Longest, n, candidates),
		UsageMode: true, StartTime: middle, EndTime: min(middle+3600, q.Spec.EndTime),
	}})).totals
	first := max(len(groups)-n, 0) / 2
	return each(groups[first:min(first+n, len(groups))], func(r row) any { return r.key[0] })
}
