package query

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

var (
	timeFields = []string{"time_range", "start_time", "end_time"}
	// rowFields is the fields of a specification that say which rows it is about.
	rowFields = slices.Concat([]string{"filters", "filter_combination", "calculated_fields"}, timeFields)
)

// draft is a specification that is made from the parts of another request. Going through Parse gives it all
// that a query has, and a Spec that another process can read.
type draft struct {
	fields map[string]any
	// origins has the request's path for each path in the draft.
	origins map[string]string
}

// draftOf begins with some fields of an object.
func draftOf(object node, names ...string) *draft {
	d := &draft{fields: map[string]any{}, origins: map[string]string{}}
	for _, name := range names {
		d.set(name, object.field(name))
	}
	return d
}

func (d *draft) set(name string, from node) { d.fields[name], d.origins[name] = from.value, from.path }

// read makes the plan able to read a column.
func (d *draft) read(column node) {
	names, _ := d.fields["breakdowns"].([]string)
	switch name := column.column(); {
	case slices.Contains(names, name):
	case len(names) == MaxListItems:
		column.fail(Invalid, "is past the limit of %d columns in all", MaxListItems)
	default:
		d.fields["breakdowns"], d.origins[fmt.Sprintf("breakdowns[%d]", len(names))] = append(names, name), column.path
	}
}

// parse gives the plan, unless the request has a fault. Errors name the request's fields.
func (d *draft) parse(request node, options Options) (*Plan, error) {
	if *request.fault != nil {
		return nil, *request.fault
	}
	if names, _ := d.fields["breakdowns"].([]string); slices.Contains(names, "COUNT") && d.fields["calculations"] == nil {
		d.fields["calculations"] = []map[string]string{{"op": "COUNT", "name": "COUNT of rows"}} // to leave the column its name
	}
	spec, _ := json.Marshal(d.fields) // it cannot fail on what it has decoded
	options.Series = false
	plan, err := Parse(spec, options)
	if fault, ok := errors.AsType[*FieldError](err); ok {
		for path, origin := range d.origins {
			if rest, ok := strings.CutPrefix(fault.Field, path); ok {
				fault.Field = origin + rest
				break
			}
		}
	}
	return plan, err
}
