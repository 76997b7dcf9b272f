package query_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/query"
)

const now = 1_700_000_000

func parse(spec string) (*query.Plan, error) {
	return query.Parse([]byte(spec), query.Options{Dataset: "shop", Series: true, Now: time.Unix(now, 5e8)})
}

func list(item string, count int) string { return "[" + strings.Repeat(item+",", count-1) + item + "]" }

const (
	exists    = `{"column":"x","op":"exists"}`
	twoCounts = `"calculations":[{"op":"COUNT","name":"a","filters":[` + exists + `]},{"op":"COUNT","name":"b","filters":[` + exists + `]}]`
)

func nested(groups int) string {
	return strings.Repeat(`{"filters":[`, groups+1) + exists + strings.Repeat(`]}`, groups+1)
}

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

	{`{"filters":[{"column":"x","op":"matches","value":"("}]}`, "filters[0].value", query.Invalid},
	{`{"filters":[{"column":"x","op":"matches","value":5}]}`, "filters[0].value", query.IncorrectType},
	{`{"filters":[{"column":"x","op":"matches","value":"(abc){1000}"}]}`, "filters[0].value", query.Invalid},
	{`{"filters":[{"column":"x","op":"matches","value":"[` + strings.Repeat("a", query.MaxPatternBytes) + `]"}]}`, "filters[0].value", query.Invalid},
	{`{"filters":[{"column":"x","op":"has","value":[1]}]}`, "filters[0].value", query.IncorrectType},
	{`{"filters":[{"filters":[]}]}`, "filters[0].filters", query.Missing},
	{`{"filters":[{"filters":[` + exists + `],"column":"x"}]}`, "filters[0].column", query.Invalid},
	{`{"filters":[{"filters":[` + exists + `,{"column":"x"}]}]}`, "filters[0].filters[1].op", query.Missing},
	{nested(query.MaxFilterDepth + 1), strings.Repeat("filters[0].", query.MaxFilterDepth) + "filters[0]", query.Invalid},
	{`{"filters":` + list(`{"filters":`+list(exists, 99)+`}`, 6) + `}`, "filters[5]", query.Invalid},

	{`{"calculations":[{"op":"P0","column":"x"}]}`, "calculations[0].op", query.Invalid},
	{`{"calculations":[{"op":"P1e1","column":"x"}]}`, "calculations[0].op", query.Invalid},
	{`{"calculations":[{"op":"CONCURRENCY","column":"x"}]}`, "calculations[0].column", query.Invalid},
	{`{"calculations":[{"op":"RATE_SUM"}]}`, "calculations[0].column", query.Missing},
	{`{"calculations":[{"op":"COUNT","filters":[` + exists + `]}]}`, "calculations[0].name", query.Missing},
	{`{"calculations":[{"op":"COUNT","name":"a"},{"op":"COUNT","name":"a"}]}`, "calculations[1].name", query.Invalid},
	{`{"calculations":[{"op":"SUM","column":"x","name":"COUNT"},{"op":"COUNT"}]}`, "calculations[1]", query.Invalid},
	{`{` + twoCounts + `,"formulas":[{"name":"a","expression":"1"}]}`, "formulas[0].name", query.Invalid},
	{`{` + twoCounts + `,"breakdowns":["a"]}`, "breakdowns[0]", query.Invalid},
	{`{` + twoCounts + `,"orders":[{"op":"COUNT"}]}`, "orders[0]", query.Invalid},
	{`{` + twoCounts + `,"orders":[{"op":"SUM","column":"a"}]}`, "orders[0]", query.Invalid},
	{`{` + twoCounts + `,"havings":[{"column":"c","op":">","value":1}]}`, "havings[0].column", query.Invalid},
	{`{"formulas":[{"expression":"1"}]}`, "formulas[0].name", query.Missing},
	{`{"formulas":[{"name":"f"}]}`, "formulas[0].expression", query.Missing},
	{`{"formulas":[{"name":"f","expression":"$COUNT +"}]}`, "formulas[0].expression", query.Invalid},
	{`{"formulas":[{"name":"f","expression":"$duration_ms"}]}`, "formulas[0].expression", query.Invalid},
	{`{"formulas":[{"name":"f","expression":"EVENT_TIMESTAMP()"}]}`, "formulas[0].expression", query.Invalid},
	{`{"formulas":[{"name":"f","expression":"1"},{"name":"g","expression":"$f"}]}`, "formulas[1].expression", query.Invalid},
	{`{"formulas":[{"name":"f","expression":"1` + strings.Repeat(" ", query.MaxFormulaBytes) + `"}]}`, "formulas[0].expression", query.Invalid},
	{`{"calculations":[{"op":"HEATMAP","column":"x"}],"formulas":[{"name":"f","expression":"1"}]}`, "formulas", query.Invalid},
	{`{"compare_time_offset_seconds":-1}`, "compare_time_offset_seconds", query.Invalid},
	{`{"start_time":100,"compare_time_offset_seconds":101}`, "compare_time_offset_seconds", query.Invalid},
	{`{"id":1}`, "id", query.IncorrectType},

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

func TestGroupsNestUpToTheLimit(t *testing.T) {
	_, err := parse(nested(query.MaxFilterDepth))
	assert.NoError(t, err)
}

func TestAnOrderFindsItsOutputAsClientsSpellIt(t *testing.T) {
	const outputs = `"calculations":[{"op":"COUNT","name":"a","filters":[` + exists + `]},{"op":"COUNT","name":"all"},
		{"op":"P99.9","column":"x","name":"slow","filters":[` + exists + `]}],"formulas":[{"name":"f","expression":"$a"}]`
	for order, want := range map[string]int{
		`{"column":"a"}`: 0, `{"op":"COUNT","column":"a"}`: 0, `{"op":"COUNT"}`: 1,
		`{"op":"P999","column":"x"}`: 2, `{"column":"f"}`: 3, `{"op":"COUNT","column":"f"}`: 3,
	} {
		plan, err := parse(`{"id":"stored",` + outputs + `,"orders":[` + order + `]}`)
		require.NoError(t, err, order)
		assert.Equal(t, []query.Order{{Index: want}}, plan.Orders, order)
		assert.Same(t, plan.Calculations[0].Filter, plan.Calculations[2].Filter)
	}
}

func TestHasLooksAtTheElementsOfWholeArrays(t *testing.T) {
	has := query.NewCondition("x", query.Has, false, event.IntValue(1<<53+1))
	for text, want := range map[string]bool{
		`[9007199254740993]`: true, `[[], {"a":1}, null, "9007199254740993" ] `: true,
		`[9007199254740992]`: false, `[[9007199254740993]]`: false, `[{"9007199254740993":9007199254740993}]`: false,
		`9007199254740993`: false, `[9007199254740993,`: false, `[9007199254740993] and more`: false, `[1e999]`: false,
	} {
		assert.Equal(t, want, has.Passes(event.StringValue(text)), text)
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
