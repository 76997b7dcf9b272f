package query

import (
	"regexp"
	"slices"
	"strings"
)

// Limits of a request for values.
const (
	DefaultValues = 20
	MaxValues     = 1000
	maxTypedBytes = 256
)

// ParseValues reads a request for the most frequent values of a column, and gives the query that finds them.
// Its errors are those of Parse.
func ParseValues(body []byte, options Options) (*Plan, error) {
	spec, err := parseJSON(body)
	if err != nil {
		return nil, err
	}
	spec.only(slices.Concat(rowFields, []string{"column", "prefix", "contains", "ignore_case", "limit", "usage_mode"})...)
	d, column := draftOf(spec, slices.Concat(rowFields, []string{"usage_mode"})...), spec.field("column")
	d.read(column)
	d.fields["limit"] = spec.field("limit").integer(1, MaxValues, DefaultValues, "values")
	tests := parseTyped(spec, column.column())
	plan, err := d.parse(spec, options)
	if err != nil {
		return nil, err
	}
	// The request's own filters have passed, so any fault now comes from adding to them.
	filters, _ := d.fields["filters"].([]any)
	if plan.Filter.Any {
		filters = []any{map[string]any{"filters": filters, "filter_combination": "OR"}}
	}
	d.fields["filters"], d.fields["filter_combination"] = slices.Concat(filters, tests), nil
	return d.parse(spec, options)
}

// parseTyped gives the filters that keep the values which go with what has been typed.
func parseTyped(spec node, column string) (filters []any) {
	ignoreCase := as[bool](spec.field("ignore_case"), "true or false")
	for _, test := range [...]struct{ field, op, anchor string }{{"prefix", "starts-with", "^"}, {"contains", "contains", ""}} {
		op, text := test.op, spec.field(test.field).text()
		if len(text) > maxTypedBytes {
			spec.field(test.field).fail(Invalid, "has over %d bytes", maxTypedBytes)
		}
		if ignoreCase && strings.ToLower(text) != strings.ToUpper(text) {
			op, text = "matches", "(?i)"+test.anchor+regexp.QuoteMeta(text)
		}
		if text != "" {
			filters = append(filters, map[string]any{"column": column, "op": op, "value": text})
		}
	}
	if len(filters) == 0 {
		filters = append(filters, map[string]any{"column": column, "op": "exists"})
	}
	return filters
}
