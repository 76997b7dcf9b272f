package query_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/query"
)

const now = 1_700_000_000

func parse(spec string) (*query.Plan, error) {
	return query.Parse([]byte(spec), query.Options{Dataset: "shop", Series: true, Now: time.Unix(now, 5e8)})
}

func list(item string, count int) string { return "[" + strings.Repeat(item+",", count-1) + item + "]" }

var faults = []struct{ spec, field, code string }{
	{`{"calculation":[]}`, "calculation", query.Invalid},
	{`{"calculations":{}}`, "calculations", query.IncorrectType},
	{`{"calculations":[null]}`, "calculations[0]", query.Missing},
	{`{"calculations":["COUNT"]}`, "calculations[0]", query.IncorrectType},
	{`{"calculations":[{}]}`, "calculations[0].op", query.Missing},
	{`{"calculations":[{"op":"COUNT"},{"op":"P420","column":"x"}]}`, "calculations[1].op", query.Invalid},
	{`{"calculations":[{"op":"SUM"}]}`, "calculations[0].column", query.Missing},
	{`{"calculations":[{"op":"COUNT","column":1}]}`, "calculations[0].column", query.IncorrectType},
	{`{"calculations":[{"op":"COUNT","colour":"x"}]}`, "calculations[0].colour", query.Invalid},
	{`{"calculations":` + list(`{"op":"COUNT"}`, query.MaxListItems+1) + `}`, "calculations", query.Invalid},

	{`{"filters":[{"op":"exists"}]}`, "filters[0].column", query.Missing},
	{`{"filters":[{"column":"x","value":1}]}`, "filters[0].op", query.Missing},
	{`{"filters":[{"column":"x","op":"==","value":1}]}`, "filters[0].op", query.Invalid},
	{`{"filters":[{"column":"x","op":"="}]}`, "filters[0].value", query.Missing},
	{`{"filters":[{"column":"x","op":"contains","value":null}]}`, "filters[0].value", query.Missing},
	{`{"filters":[{"column":"x","op":"=","value":[1]}]}`, "filters[0].value", query.IncorrectType},
	{`{"filters":[{"column":"x","op":">","value":1e999}]}`, "filters[0].value", query.Invalid},
	{`{"filters":[{"column":"x","op":"exists","value":1}]}`, "filters[0].value", query.Invalid},
	{`{"filters":[{"column":"x","op":"in","value":"a"}]}`, "filters[0].value", query.IncorrectType},
	{`{"filters":[{"column":"x","op":"in","value":[1,{}]}]}`, "filters[0].value[1]", query.IncorrectType},
	{`{"filters":[{"column":"x","op":"in","value":` + list("1", query.MaxInValues+1) + `}]}`, "filters[0].value", query.Invalid},
	{`{"filter_combination":"XOR"}`, "filter_combination", query.Invalid},

	{`{"breakdowns":"x"}`, "breakdowns", query.IncorrectType},
	{`{"breakdowns":["x",""]}`, "breakdowns[1]", query.Missing},
	{`{"breakdowns":["COUNT"]}`, "breakdowns[0]", query.Invalid},
	{`{"orders":[{}]}`, "orders[0].column", query.Missing},
	{`{"orders":[{"column":"x"}]}`, "orders[0].column", query.Invalid},
	{`{"orders":[{"op":"SUM","column":"x"}]}`, "orders[0]", query.Invalid},
	{`{"orders":[{"op":"COUNT","order":"down"}]}`, "orders[0].order", query.Invalid},
	{`{"calculations":[{"op":"HEATMAP","column":"x"}],"orders":[{"op":"HEATMAP","column":"x"}]}`, "orders[0].op", query.Invalid},
	{`{"havings":[{"op":">","value":1}]}`, "havings[0].calculate_op", query.Missing},
	{`{"havings":[{"calculate_op":"MAX","column":"x","op":">","value":1}]}`, "havings[0]", query.Invalid},
	{`{"havings":[{"calculate_op":"COUNT","op":"in","value":1}]}`, "havings[0].op", query.Invalid},
	{`{"havings":[{"calculate_op":"COUNT","op":">","value":"many"}]}`, "havings[0].value", query.IncorrectType},

	{`{"limit":0}`, "limit", query.Invalid},
	{`{"limit":1.5}`, "limit", query.Invalid},
	{`{"limit":"10"}`, "limit", query.IncorrectType},
	{`{"limit":1001}`, "limit", query.Invalid},
	{`{"usage_mode":"yes"}`, "usage_mode", query.IncorrectType},

	{`{"time_range":0}`, "time_range", query.Invalid},
	{`{"start_time":-1}`, "start_time", query.Invalid},
	{`{"start_time":1700000000000}`, "start_time", query.Invalid},
	{`{"start_time":10,"end_time":10}`, "end_time", query.Invalid},
	{`{"start_time":10,"end_time":20,"time_range":10}`, "time_range", query.Invalid},
	{`{"time_range":1001,"granularity":1}`, "granularity", query.Invalid},
	{`{"time_range":60,"granularity":61}`, "granularity", query.Invalid},
}

func TestEachErrorNamesItsField(t *testing.T) {
	for _, c := range faults {
		_, err := parse(c.spec)
		var fault *query.FieldError
		if assert.ErrorAs(t, err, &fault, "%.100s", c.spec) {
			assert.Equal(t, c.field+" "+c.code, fault.Field+" "+fault.Code, "%.100s", c.spec)
		}
	}
}

func TestOnlyAJSONObjectIsParseable(t *testing.T) {
	for _, body := range []string{``, `{`, `[]`, `null`, `{} {}`, `{}]`, `{"limit":01}`, `{"limit":1,"limit":2}`, "{\"breakdowns\":[\"caf\xe9\"]}"} {
		_, err := parse(body)
		assert.ErrorIs(t, err, query.ErrUnparseable, body)
	}
}

func TestTimesThatAreLeftOutFollowFromTheOthers(t *testing.T) {
	for spec, want := range map[string]column.Grid{
		`{}`:                                   {Start: now + 1 - 7200, End: now + 1, Step: 30},
		`{"time_range":60,"granularity":0}`:    {Start: now + 1 - 60, End: now + 1, Step: 1},
		`{"start_time":0,"end_time":null}`:     {Start: 0, End: 7200, Step: 30},
		`{"end_time":10000,"granularity":8}`:   {Start: 2800, End: 10_000, Step: 8},
		`{"end_time":100}`:                     {Start: 0, End: 100, Step: 1},
		`{"start_time":5,"time_range":604800}`: {Start: 5, End: 604_805, Step: 3600},
	} {
		plan, err := parse(spec)
		require.NoError(t, err, spec)
		assert.Equal(t, want, plan.Grid, spec)
	}
}

// FuzzParse wants a plan with a bounded series, or an error that the API turns into a 4xx.
func FuzzParse(f *testing.F) {
	f.Add(`{"start_time":7,"time_range":1000,"granularity":1,"filters":[{"column":"trace.span_id","op":"in","value":[12,"A"]}]}`)
	for _, c := range faults {
		f.Add(c.spec)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		plan, err := parse(spec)
		if err == nil {
			require.LessOrEqual(t, plan.Grid.Buckets(), query.MaxBuckets+1)
		} else if !errors.Is(err, query.ErrUnparseable) {
			require.ErrorAs(t, err, new(*query.FieldError))
		}
	})
}
