package engine_test

import (
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/internal/fakeaws"
	"github.com/spanieldb/spaniel/internal/querytest"
)

// oldRoots is querytest.Spans in the dataset "gateway", at the second 1.
func oldRoots(first, count int) ptrace.Traces {
	traces := querytest.Spans(first, count)
	traces.ResourceSpans().At(0).Resource().Attributes().PutStr("service.name", "gateway")
	for _, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		span.SetStartTimestamp(1e9)
		span.Attributes().PutStr("route", "/pay")
	}
	return traces
}

// children has a child for each of querytest.Spans.
func children(first, count int) ptrace.Traces {
	traces := querytest.Spans(first, count)
	for _, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		id := span.SpanID()
		span.SetParentSpanID(id)
		id[0] = 1
		span.SetSpanID(id)
		span.SetName("child")
	}
	return traces
}

const shopTotals = "/1/query/shop?series=false"

func recent(fields string) string { return `{"start_time":1e9,"end_time":2e9,` + fields + `}` }

func TestARelatedSpanMayBeOfAnotherTimeDatasetAndTier(t *testing.T) {
	bucket := fakeaws.StartS3(t)
	s := querytest.Start(t, querytest.WithBucket(bucket, 0), querytest.WithLambda(fakeaws.StartLambda(t, bucket.Runner()), 10))
	s.Send(oldRoots(1, 2))
	s.Flush()
	s.Send(children(1, 5))
	for filter, want := range map[string]int{
		`"root.route","op":"=","value":"/pay"`:        2,
		`"root.route","op":"does-not-exist"`:          0,
		`"parent.trace.span_id","op":"=","value":"2"`: 1,
		`"any.n","op":"<","value":4`:                  3,
		`"none.is_root","op":"=","value":true`:        3,
	} {
		answer := s.Ask(shopTotals, recent(`"filters":[{"column":`+filter+`}]`))
		assert.Equal(t, want, answer.Count(), filter)
		assert.Empty(t, answer.Warnings, filter)
		assert.Positive(t, answer.Stats.LambdaCalls, filter)
	}
	assert.Equal(t, []map[string]any{{"child.name": nil, "COUNT": 5.0}, {"child.name": "child", "COUNT": 2.0}}, s.Results(`"breakdowns":["child.name"]`))
}

func TestRelationalFieldsAndDerivedColumnsCombine(t *testing.T) {
	s := querytest.Start(t)
	s.Send(oldRoots(1, 2))
	s.Send(children(1, 5))
	answer := s.Ask(shopTotals, recent(`"calculated_fields":[{"name":"entry","expression":"IF($is_root, $route, \"inner\")"}],
		"filters":[{"column":"parent.entry","op":"=","value":"/pay"}],"breakdowns":["entry","root.entry"]`))
	require.Len(t, answer.Data.Results, 1, answer)
	assert.Equal(t, map[string]any{"entry": "inner", "root.entry": "/pay", "COUNT": 2.0}, answer.Data.Results[0].Data)
	assert.Empty(t, answer.Warnings)
}

func TestAnUnreadableSegmentOutsideTheRangeLeavesRelationsUndecided(t *testing.T) {
	s := querytest.Start(t)
	s.Send(oldRoots(1, 2))
	s.Flush()
	s.Send(children(1, 5))
	path := s.Files("*.segment")[0]
	require.NoError(t, os.Remove(path))
	assert.Equal(t, 5, s.Ask(shopTotals, recent(light)).Count())

	orphans := recent(`"filters":[{"column":"none.is_root","op":"=","value":true}]`)
	assert.Equal(t, http.StatusServiceUnavailable, s.Ask(shopTotals, orphans).Status)
	partial := s.Ask(shopTotals+"&allow_partial=true", orphans)
	assert.Equal(t, 5, partial.Count())
	require.Len(t, partial.Missing, 1)
	assert.Contains(t, partial.Missing[0], path)
}

func TestTheMemoryOfAJoinFollowsTheRangeAndNotTheRetention(t *testing.T) {
	const segmentRows, segments = 2000, 20
	s := querytest.Start(t, func(o *node.Options) { o.Store.SegmentRows, o.Engine.Workers = segmentRows, 1 })
	s.Send(oldRoots(1, segmentRows))
	s.Flush()
	memory := func() int {
		answer := s.Ask(shopTotals, recent(`"breakdowns":["parent.route"]`))
		require.Equal(t, map[string]any{"parent.route": "/pay", "COUNT": 500.0}, answer.Data.Results[0].Data)
		return answer.Stats.MemoryBytes
	}
	s.Send(children(1, 500))
	s.Flush()
	before := memory()
	for i := 1; i < segments; i++ {
		s.Send(oldRoots(1+i*segmentRows, segmentRows))
	}
	s.Flush()
	assert.Less(t, memory(), before*3/2)
}

func TestAFewWantedTracesAreSoughtInBloomFilters(t *testing.T) {
	s := querytest.Start(t, func(o *node.Options) { o.Store.SegmentRows = 5000 })
	s.Send(oldRoots(1, 5000))
	s.Flush()
	bytesRead := func(count int) int64 {
		s.Send(children(10_000, count))
		s.Restart()
		plan, err := query.Parse([]byte(recent(`"breakdowns":["root.route"]`)), query.Options{Dataset: "shop"})
		require.NoError(t, err)
		result, err := s.Node.Engine.Query(t.Context(), plan, false)
		require.NoError(t, err)
		defer result.Close()
		return result.BytesRead
	}
	assert.Less(t, bytesRead(3), bytesRead(300))
}

func TestScatteredParentsInTheBucketTakeNoRequestEach(t *testing.T) {
	const parents, apart = 30, 1024
	oldChild := children(2, 1)
	querytest.FirstSpan(oldChild).SetStartTimestamp(1e9)
	s := querytest.Start(t, querytest.WithBucket(fakeaws.StartS3(t), 0))
	s.Send(oldRoots(1, parents*apart))
	s.Send(oldChild) // span ids are stored apart from their column only where parent ids share them
	s.Flush()
	ask := func() querytest.Answer {
		return s.Ask(shopTotals, recent(`"filters":[{"column":"parent.route","op":"exists"}]`))
	}
	s.Send(children(1, 1))
	require.Equal(t, 1, ask().Count()) // the first join reads all span ids, for their tags
	for i := 1; i < parents; i++ {
		s.Send(children(1+i*apart, 1))
	}
	answer := ask()
	assert.Equal(t, parents, answer.Count())
	assert.Less(t, answer.Stats.S3Requests, parents/2)
}

func TestAJoinOverItsBudgetIsRefusedAndGivesItsMemoryBack(t *testing.T) {
	s := querytest.Start(t, func(o *node.Options) { o.Engine.QueryBytes, o.Engine.TotalBytes = 4<<20, 4<<20 })
	s.Send(oldRoots(1, heavySpans))
	s.Flush()
	s.Send(children(1, heavySpans))
	for range 3 {
		refused := s.Ask(shopTotals+"&allow_partial=true", recent(`"breakdowns":["parent.n","root.n"]`))
		assert.Equal(t, http.StatusUnprocessableEntity, refused.Status)
		assert.Contains(t, refused.Detail, "the limit is 4 MiB")
		assert.Equal(t, 1, s.Ask(shopTotals, recent(`"filters":[{"column":"n","op":"=","value":7},{"column":"root.route","op":"exists"}]`)).Count())
	}
}

func TestAStoredColumnWithAReservedNameIsReachedThroughSelf(t *testing.T) {
	s, traces := querytest.Start(t), children(1, 1)
	own := querytest.FirstSpan(traces).Attributes()
	require.NoError(t, own.FromRaw(map[string]any{"parent.n": 7, "is_root": "mine", "self.parent.n": 8, "self.name": 9}))
	s.Send(traces)
	s.Send(oldRoots(1, 1))
	for range 2 {
		answer := s.Ask(shopTotals, recent(`"breakdowns":["parent.n","self.parent.n","self.self.parent.n","is_root","self.is_root","self.name"],
			"calculations":[{"op":"SUM","column":"self.parent.n"}],"filters":[{"column":"self.is_root","op":"=","value":"mine"}]`))
		require.Len(t, answer.Data.Results, 1)
		assert.Equal(t, map[string]any{
			"parent.n": 1.0, "self.parent.n": 7.0, "self.self.parent.n": 8.0, "is_root": false, "self.is_root": "mine", "self.name": 9.0,
			"SUM(self.parent.n)": 7.0,
		}, answer.Data.Results[0].Data)
		assert.Equal(t, []string{`"parent.n" is a relational field; the stored column of that name is "self.parent.n"`}, answer.Warnings)
		s.Flush()
	}
	assert.Subset(t, querytest.Canonical(t, s.Trace("1")), querytest.Canonical(t, traces))
}

func TestRelationalFieldsAreRefusedWhereTheyCannotBeRight(t *testing.T) {
	const filter = `{"column":"root.name","op":"exists"}`
	s := querytest.Start(t)
	s.Send(querytest.Spans(1, 1))
	for fields, field := range map[string]string{
		`"filters":[` + filter + `],"filter_combination":"OR"`:                                "filters[0].column",
		`"filters":[` + filter + `,{"filters":[{"filters":[` + filter + `]}]}]`:               "filters[1].filters[0].filters[0].column",
		`"calculations":[{"op":"SUM","column":"parent.n"}]`:                                   "calculations[0].column",
		`"breakdowns":["name","any2.name"],"filters":[{"column":"any.name","op":"exists"}]`:   "breakdowns[1]",
		`"breakdowns":["none.name"],"filters":[{"column":"none.name","op":"does-not-exist"}]`: "breakdowns[0]",
		`"calculations":[{"op":"COUNT","name":"a","filters":[` + filter + `]}]`:               "calculations[0].filters[0].column",
		`"breakdowns":["root."]`:              "breakdowns[0]",
		`"breakdowns":["parent.parent.name"]`: "breakdowns",
	} {
		status, reply := s.Do(http.MethodPost, querytest.Totals, querytest.AllTime(fields))
		assert.Equal(t, http.StatusUnprocessableEntity, status, fields)
		assert.Contains(t, reply, `"field":"`+field+`"`, fields)
	}
	assert.Equal(t, []string{`column "name2" has never been seen; the nearest is "name"`},
		s.Ask(querytest.Totals, querytest.AllTime(`"breakdowns":["root.name2","parent.name2"]`)).Warnings)
}
