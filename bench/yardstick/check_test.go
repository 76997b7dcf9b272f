package main

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func testRow(group string, second int64, count, p99 float64) row {
	values := []float64{count, p99}
	return row{[]any{group}, second, values, values}
}

// topTwo is the right answer to a query for the two largest of three groups.
func topTwo() answer {
	return answer{
		totals: []row{testRow("a", 0, 30, 100), testRow("b", 0, 20, 200)},
		series: []row{testRow("a", 60, 10, 50), testRow("a", 120, 20, 100), testRow("b", 60, 20, 200)},
	}
}

func topTwoTruth() *truth {
	all := topTwo()
	all.totals = append(all.totals, testRow("c", 0, 10, 300))
	return truthOf(&question{Spec: spec{
		Calculations: []term{{Op: "COUNT"}, {Op: "P99", Column: "duration_ms"}}, Breakdowns: []string{"name"},
		Orders: []term{{Op: "COUNT", Order: "descending"}}, Limit: 2, Granularity: 60,
	}}, []answer{all})
}

func TestCheckAcceptsAPercentileWithinItsTolerance(t *testing.T) {
	a := topTwo()
	a.totals[0] = testRow("a", 0, 30, 100.9)
	require.NoError(t, topTwoTruth().check(a, 0, false))
}

func TestCheckNamesWhatIsWrong(t *testing.T) {
	for want, spoil := range map[string]func(*answer){
		`COUNT of ["a"] is 31, want 30`:                     func(a *answer) { a.totals[0] = testRow("a", 0, 31, 100) },
		`P99(duration_ms) of ["b"] is 203, want 198 to 202`: func(a *answer) { a.totals[1] = testRow("b", 0, 20, 203) },
		`P99(duration_ms) of ["b"] is absent`:               func(a *answer) { a.totals[1] = testRow("b", 0, 20, math.NaN()) },
		`1 results of 1 different groups, want 2`:           func(a *answer) { a.totals = a.totals[:1] },
		`2 results of 1 different groups, want 2`:           func(a *answer) { a.totals[1] = a.totals[0] },
		`the group ["d"] is not among`:                      func(a *answer) { a.totals[1] = testRow("d", 0, 20, 200) },
		`the group ["a"] must come before ["b"]`:            func(a *answer) { a.totals[0], a.totals[1] = a.totals[1], a.totals[0] },
		`the group ["b"] must come before ["c"]`:            func(a *answer) { a.totals[1] = testRow("c", 0, 10, 300) },
		`COUNT of ["a"] at 120 is 19`:                       func(a *answer) { a.series[1] = testRow("a", 120, 19, 100) },
		`COUNT of ["b"] at 60 is absent`:                    func(a *answer) { a.series = a.series[:2] },
		`appears twice`:                                     func(a *answer) { a.series = append(a.series, a.series[0]) },
		`the series has ["c"] at 60`:                        func(a *answer) { a.series = append(a.series, testRow("c", 60, 10, 300)) },
	} {
		a := topTwo()
		spoil(&a)
		assert.ErrorContains(t, topTwoTruth().check(a, 0, false), want)
	}
}

func TestLooseCheckExcusesOnlyEstimates(t *testing.T) {
	a := topTwo()
	a.totals[0] = testRow("a", 0, 30, 150)
	require.NoError(t, topTwoTruth().check(a, 0, true))
	a.totals[0] = testRow("a", 0, 29, 100)
	require.ErrorContains(t, topTwoTruth().check(a, 0, true), "COUNT")
}

func TestCheckComparesThePartsOfATrace(t *testing.T) {
	right := truthOf(&question{Trace: true, traceIDs: []string{"t"}}, []answer{{parts: []string{"1", "2", "link of 2"}}})
	require.NoError(t, right.check(answer{parts: []string{"link of 2", "2", "1"}}, 0, false))
	assert.ErrorContains(t, right.check(answer{parts: []string{"1", "2"}}, 0, false), "-1 of link of 2")
	assert.ErrorContains(t, right.check(answer{parts: []string{"1", "1", "2", "link of 2"}}, 0, false), "+1 of 1")
}

func TestAWrongAnswerHasNoRatioAndIsAFault(t *testing.T) {
	answering := func(name string, a answer) system {
		a.ms = 1
		return system{&summary{Name: name}, func(*truth) []plan { return []plan{func(int) (answer, error) { return a, nil }} }}
	}
	wrong := topTwo()
	wrong.totals[0] = testRow("a", 0, 30, 150)
	systems := []system{answering(duckdb, topTwo()), answering("spaniel", wrong)}
	report := raceReport{Queries: []result{measure(topTwoTruth(), systems, 3)}}
	report.summarize(systems)
	assert.Equal(t, []float64{1, 0}, each(report.Systems, func(s *summary) float64 { return s.GeomeanRatio }))
	require.Len(t, report.faults(), 1)
	assert.Contains(t, report.faults()[0], "P99(duration_ms)")
}
