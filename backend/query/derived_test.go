package query

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// parseWithFields takes names and expressions in turn, and groups by "x".
func parseWithFields(stored map[string]string, inline ...string) (*Plan, error) {
	var fields []map[string]string
	for ; len(inline) > 0; inline = inline[2:] {
		fields = append(fields, map[string]string{"name": inline[0], "expression": inline[1]})
	}
	body, _ := json.Marshal(map[string]any{"breakdowns": []string{"x"}, "calculated_fields": fields})
	return Parse(body, Options{Now: time.Unix(1e9, 0), Stored: stored})
}

// chain defines x by way of n more columns, each of which stands for # in the one before.
func chain(n int, expression string) map[string]string {
	stored := map[string]string{"x": "$c0"}
	for i := range n {
		stored[fmt.Sprint("c", i)] = strings.ReplaceAll(expression, "#", fmt.Sprint("$c", i+1))
	}
	return stored
}

func TestDerivedColumnsThatAreRefused(t *testing.T) {
	var heavy []string
	for i := range 7 {
		heavy = append(heavy, fmt.Sprint("f", i), "0"+strings.Repeat("+1", 8000))
	}
	for _, c := range []struct {
		stored map[string]string
		inline []string
		want   string
	}{
		{nil, []string{"a", "1", "b", "1 +"}, "calculated_fields[1].expression: line 1, column 4"},
		{nil, []string{"a", "1", "a", "2"}, `calculated_fields[1].name: "a" is the name of an earlier field`},
		{nil, []string{"", "1"}, "calculated_fields[0].name: must name a column"},
		{nil, []string{strings.Repeat("n", 256), "1"}, "calculated_fields[0].name: a derived column's name has 1 to 255 bytes"},
		{nil, []string{"trace.span_id", "1"}, "calculated_fields[0].name: a derived column cannot hide trace.span_id"},
		{nil, []string{"a", "$a + 1"}, "calculated_fields[0].expression: refers to itself: a -> a"},
		{nil, []string{"a", "$root.name"}, `cannot use the relational field "root.name"; put the prefix before the derived column, as in "root.a"`},
		{nil, heavy, "calculated_fields: the query's derived columns have more than 50000 terms in all"},
		{map[string]string{"s": "$a"}, []string{"a", "$s"}, "calculated_fields[0].expression: refers to itself: a -> s -> a"},
		{map[string]string{"x": "("}, nil, `breakdowns: the stored derived column "x": line 1, column 2`},
		{chain(45, "# + #"), nil, "has more than 10000 terms"},
		{chain(5000, "#"), nil, "nests deeper than 100 levels"},
	} {
		_, err := parseWithFields(c.stored, c.inline...)
		require.ErrorAs(t, err, new(*FieldError))
		require.ErrorContains(t, err, c.want)
		if c.inline == nil {
			require.Error(t, CheckStored(c.stored))
		}
	}
}

func TestOnlyTheStoredColumnsInUseAreCompiled(t *testing.T) {
	stored := map[string]string{"x": "$y + $z + EVENT_TIMESTAMP()", "y": "$hidden_by_inline", "z": "$real", "broken": "("}
	plan, err := parseWithFields(stored, "y", "$other")
	require.NoError(t, err)
	require.Equal(t, []string{"x", "y"}, plan.Derived.Names())
	require.Equal(t, []Use{{"other", "calculated_fields"}, {"real", "calculated_fields"}}, plan.StoredUses())
}
