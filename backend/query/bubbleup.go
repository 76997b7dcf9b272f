package query

import (
	"maps"
	"slices"
)

// Limits of the columns in a BubbleUp's reply.
const (
	DefaultBubbleUpColumns = 200
	MaxBubbleUpColumns     = 2000
)

// BubbleUp asks how some of a query's rows differ from the rest.
type BubbleUp struct {
	// Plan finds the query's rows. Those that Selection finds too are the selection, and the others the baseline.
	Plan, Selection *Plan
	// Boxed says that the selection has a time range of its own.
	Boxed bool
	Limit int
	// ParseBubbleUp makes the same request again from Body and the plan's Options, in any process.
	Body []byte
}

// ParseBubbleUp reads a request for a BubbleUp. Its errors are those of Parse.
func ParseBubbleUp(body []byte, options Options) (*BubbleUp, error) {
	request, err := parseJSON(body)
	if err != nil {
		return nil, err
	}
	request.only("query", "selection", "time_box", "limit")
	spec, selection, box := request.field("query").required(), request.field("selection"), request.field("time_box")
	b := &BubbleUp{Body: body, Boxed: box.present(), Limit: int(request.field("limit").integer(1, MaxBubbleUpColumns, DefaultBubbleUpColumns, "columns"))}
	whole := draftOf(spec, slices.Concat(rowFields, slices.Collect(maps.Keys(as[map[string]any](spec, "an object"))))...)
	if b.Plan, err = whole.parse(request, options); err != nil {
		return nil, err
	}
	selected := draftOf(spec, slices.Concat(timeFields, []string{"calculated_fields"})...)
	if b.Boxed {
		box.only("start_time", "end_time")
		selected = draftOf(spec, "calculated_fields")
		selected.set("start_time", box.field("start_time").required())
		selected.set("end_time", box.field("end_time").required())
	} else if len(selection.items(MaxListItems)) == 0 {
		selection.fail(Missing, "must have a filter, unless there is a time_box")
	}
	selected.set("filters", selection)
	if b.Selection, err = selected.parse(request, options); err != nil {
		return nil, err
	}
	return b, nil
}

// Own lists the columns that the selection names, and those that they are derived from.
func (b *BubbleUp) Own() (names []string) {
	for _, use := range b.Selection.Uses() {
		names = append(append(names, use.Column), b.Selection.Inputs(use.Column)...)
	}
	return names
}

// Inputs lists the stored columns that a derived column of the plan comes from. Any other column has none.
func (p *Plan) Inputs(name string) []string {
	if derived := p.Derived.columns[name]; derived.Expr != nil {
		return derived.Columns()
	}
	return nil
}
