package ask

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/cli/client"
	"github.com/spanieldb/spaniel/cli/terminal"
)

// sheet is an answer in rows and columns. Its cells are JSON, as the server wrote them.
type sheet struct {
	header []string
	// calculated is how many of the last columns are calculations or formulas.
	calculated int
	rows       iter.Seq[[]jsontext.Value]
}

func textCell(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // it fails only for invalid UTF-8, which it replaces
	return quoted
}

func (e entry) appendCells(row []jsontext.Value, columns []string) []jsontext.Value {
	for _, column := range columns {
		row = append(row, e.Data[column])
	}
	return row
}

// groupSheet has the rows of an earlier period, if there is one, after those of the current one.
func groupSheet(plan *query.Plan, series bool, current, earlier *period) sheet {
	columns, s := slices.Clone(plan.Breakdowns), sheet{calculated: len(plan.Shown())}
	for _, output := range plan.Shown() {
		columns = append(columns, plan.Label(output))
	}
	periods, periodNames := []*period{current}, []string{"current", "earlier"}
	if earlier != nil {
		periods, s.header = append(periods, earlier), append(s.header, "period")
	}
	if series {
		s.header = append(s.header, "time")
	}
	s.header = append(s.header, columns...)
	s.rows = func(yield func([]jsontext.Value) bool) {
		for i, p := range periods {
			entries := p.Results
			if series {
				entries = p.Series
			}
			for _, e := range entries {
				var row []jsontext.Value
				if earlier != nil {
					row = append(row, textCell(periodNames[i]))
				}
				if series {
					row = append(row, textCell(e.Time))
				}
				if !yield(e.appendCells(row, columns)) {
					return
				}
			}
		}
	}
	return s
}

// rowSheet has the columns that were asked for. If none were, it has all: each on its own, or else gathered in one.
func rowSheet(rows []entry, columns []string, gather bool) sheet {
	if gather = gather && len(columns) == 0; gather {
		columns = []string{"fields"}
	} else if len(columns) == 0 {
		all := map[string]jsontext.Value{}
		for _, row := range rows {
			maps.Copy(all, row.Data)
		}
		columns = slices.Sorted(maps.Keys(all))
	}
	return sheet{header: append([]string{"time", "dataset"}, columns...), rows: func(yield func([]jsontext.Value) bool) {
		for _, e := range rows {
			row := []jsontext.Value{textCell(e.Time), textCell(e.Dataset)}
			if gather {
				row = append(row, textCell(e.fields()))
			} else {
				row = e.appendCells(row, columns)
			}
			if !yield(row) {
				return
			}
		}
	}}
}

// tellingFields come first, last first, since a screen shows only the start of a row.
var tellingFields = []string{event.TraceID, "error", event.Duration, "body", event.Name}

func (e entry) fields() string {
	keys := slices.SortedFunc(maps.Keys(e.Data), func(a, b string) int {
		return cmp.Or(slices.Index(tellingFields, b)-slices.Index(tellingFields, a), strings.Compare(a, b))
	})
	for i, key := range keys {
		keys[i] = terminal.Field(key, client.Text(e.Data[key]))
	}
	return strings.Join(keys, " ")
}

// plainNumber spells a JSON number without an exponent.
func plainNumber(number jsontext.Value) string {
	if f, err := strconv.ParseFloat(string(number), 64); err == nil && strings.ContainsAny(string(number), "eE") {
		return event.FloatValue(f).Text()
	}
	return string(number)
}
