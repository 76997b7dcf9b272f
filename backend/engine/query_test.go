package engine_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/internal/querytest"
)

// timed is a span that begins and ends so many seconds after the epoch, with an attribute x.
type timed struct{ begins, ends, x int64 }

// sealEach makes a node with a segment for each span, whose attribute n counts from 1.
func sealEach(t *testing.T, spans ...timed) *querytest.Server {
	s := querytest.Start(t, func(o *node.Options) { o.Store.SegmentRows = 1 })
	for i, one := range spans {
		traces := querytest.Spans(i+1, 1)
		span := querytest.FirstSpan(traces)
		span.SetStartTimestamp(pcommon.Timestamp(querytest.Epoch+one.begins) * 1e9)
		span.SetEndTimestamp(pcommon.Timestamp(querytest.Epoch+one.ends) * 1e9)
		span.Attributes().PutInt("x", one.x)
		s.Send(traces)
	}
	s.Flush()
	return s
}

// valuesOf runs one calculation over the 35 seconds from the epoch, and gives its result followed by its series of 10 seconds.
func valuesOf(t *testing.T, s *querytest.Server, calculation string) (values []any, rowsRead int) {
	status, body := s.Do(http.MethodPost, "/1/query/shop",
		fmt.Sprintf(`{"start_time":%d,"time_range":35,"granularity":10,"calculations":[{"name":"v",%s}]}`, querytest.Epoch, calculation))
	require.Equal(t, http.StatusOK, status, body)
	var reply struct {
		Stats struct {
			RowsRead int `json:"rows_read"`
		}
		Data struct {
			Results, Series []struct{ Data map[string]any }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(body), &reply))
	for _, entry := range append(reply.Data.Results, reply.Data.Series...) {
		values = append(values, entry.Data["v"])
	}
	return values, reply.Stats.RowsRead
}

func TestConcurrencyCountsSpansWhereTheyRan(t *testing.T) {
	s := sealEach(t, timed{begins: -query.LeadInSeconds, ends: 3}, timed{begins: -query.LeadInSeconds - 1, ends: 35},
		timed{begins: -100, ends: -50}, timed{begins: 8, ends: 31}, timed{begins: 33, ends: 1000})
	for range 3 { // the cache would have the third
		values, rowsRead := valuesOf(t, s, `"op":"CONCURRENCY"`)
		assert.Equal(t, []any{28.0 / 35, 0.5, 1.0, 1.0, 0.6}, values)
		assert.Equal(t, 3, rowsRead, "earlier blocks whose spans are too short are not read")
	}
}

func TestARateIsExactAndSpansEmptyBuckets(t *testing.T) {
	s := sealEach(t, timed{0, 0, math.MaxInt64}, timed{1, 1, math.MaxInt64},
		timed{20, 20, math.MaxInt64}, timed{21, 21, math.MaxInt64 - 7}, timed{30, 30, -9})
	values, _ := valuesOf(t, s, `"op":"RATE_SUM","column":"x"`)
	assert.Equal(t, []any{"-18446744073709551623", nil, -7.0, "-18446744073709551616"}, values)
	values, _ = valuesOf(t, s, `"op":"RATE_MAX","column":"x"`)
	assert.Equal(t, []any{"-9223372036854775816", nil, 0.0, "-9223372036854775816"}, values)
}

func TestGroupsAreRankedByFormulasOfAnyKindAndByHiddenCalculations(t *testing.T) {
	s := sealEach(t, timed{x: 30}, timed{x: 10}, timed{x: 20}, timed{x: 40})
	const outputs = `"breakdowns":["n"],"calculations":[{"op":"MAX","column":"x","name":"most"}],
		"formulas":[{"name":"size","expression":"IF($most > 35, null, $most > 25, \"large\", $most > 15, 5, \"small\")"}],`
	for ranking, want := range map[string][]any{
		`"limit":4`:                    {"small", "large", 5.0, nil},
		`"orders":[{"column":"most"}]`: {"small", 5.0, "large", nil},
		`"havings":[{"column":"size","op":">","value":1}]`:   {5.0},
		`"havings":[{"column":"most","op":">=","value":30}]`: {"large", nil},
	} {
		var got []any
		for _, result := range s.Results(outputs + ranking) {
			assert.NotContains(t, result, "most")
			got = append(got, result["size"])
		}
		assert.Equal(t, want, got, ranking)
	}
}
