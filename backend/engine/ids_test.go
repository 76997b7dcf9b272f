package engine_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/internal/querytest"
)

func TestIntegerIDsGiveTheSameAnswersAsCodes(t *testing.T) {
	const spans, accounts = 30_000, 3000
	idOf := func(n int) int64 { return int64(event.Mix(uint64(n))) >> 12 }
	s, traces := querytest.Start(t), querytest.Spans(1, spans)
	for i, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		if i%7 > 0 {
			span.Attributes().PutInt("account", idOf(i%accounts%(1+i%11*300)))
		}
	}
	s.Send(traces)
	ask := func() (answers []any) {
		for _, fields := range []string{
			`"breakdowns":["account"],"limit":20`,
			`"calculations":[{"op":"SUM","column":"account"},{"op":"MIN","column":"account"},{"op":"COUNT_DISTINCT","column":"account"}]`,
			fmt.Sprintf(`"filters":[{"column":"account","op":"=","value":%d}]`, idOf(5)),
			fmt.Sprintf(`"filters":[{"column":"account","op":"<","value":%d}]`, idOf(5)),
		} {
			answers = append(answers, s.Results(fields))
		}
		return answers
	}
	want := ask()
	s.Flush()
	require.Equal(t, want, ask())
	read := s.Ask(querytest.Totals, querytest.AllTime(`"calculations":[{"op":"MAX","column":"account"}]`)).Stats.BytesRead
	require.Less(t, read, int64(3*spans), "as numbers they take over 5 bytes a span")
}

func TestADerivedSumOfSmallAndLargeIntegersIsExact(t *testing.T) {
	s := sealEach(t, timed{x: 1}, timed{x: 1 << 60}, timed{x: 2})
	results := s.Results(`"calculated_fields":[{"name":"y","expression":"SUM($x, $n)"}],"calculations":[{"op":"SUM","column":"y"}]`)
	require.Equal(t, fmt.Sprint(1<<60+9), results[0]["SUM(y)"])
}
