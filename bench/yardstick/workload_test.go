package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const tinyWorkload = `{"name": "tiny", "spans_per_trace": [1, 2],
	"attributes": {"resource": [], "span": [{"key": "size", "type": "int", "values": [1]}]},
	"services": [{"name": "web", "operations": [{"name": "get", "weight": 1, "ms": 1, "calls": [{"to": "work"}]}, {"name": "work"}]}],
	"queries": [{"name": "count", "spec": {"calculations": [{"op": "COUNT"}]}}]}`

func readText(t *testing.T, text string) error {
	path := filepath.Join(t.TempDir(), "workload.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return attempt(func() { readWorkload(path) })
}

func TestAWrongWorkloadIsRefusedWithItsCause(t *testing.T) {
	require.NoError(t, readText(t, "\uFEFF"+tinyWorkload))
	for want, change := range map[string][2]string{
		`unknown field "wieght"`:    {`"weight"`, `"wieght"`},
		"no operation has a weight": {`"weight": 1,`, ""},
		`web:get calls "rest"`:      {`"to": "work"`, `"to": "rest"`},
		"not of the type int":       {`"values": [1]`, `"values": ["1"]`},
		"defined in two ways":       {`"key": "size"`, `"key": "name"`},
		"need orders and a limit":   {`"spec": {`, `"spec": {"breakdowns": ["name"], `},
		"spans_per_trace":           {`[1, 2]`, `[3, 2]`},
	} {
		assert.ErrorContains(t, readText(t, strings.Replace(tinyWorkload, change[0], change[1], 1)), want)
	}
}

func TestEveryQueryOfTheWorkloadsTranslates(t *testing.T) {
	for _, name := range []string{"shop", "fleet", "pipeline"} {
		w := readWorkload(name)
		p := peer{data: &dataset{callGraph: newCallGraph(w)}}
		for _, q := range slices.Concat(w.Queries, w.Features) {
			for _, p.Name = range []string{duckdb, tuned} {
				if q.hasSQL() && !q.Trace {
					sql := p.translator(q)
					aggregates := each(q.Spec.Calculations, func(c term) string { return sql.aggregate(c, true) })
					assert.NoError(t, attempt(func() { sql.statement(topTotals, aggregates, nil) }), name)
				}
			}
		}
	}
}
