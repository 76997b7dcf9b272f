package jaeger

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/query"
)

// eachGroup runs a specification with breakdowns, unless a parameter is wrong, and visits all of its groups.
func (c *call) eachGroup(spec object, breakdowns []string, visit func(key []event.Value, count float64)) error {
	if c.err != nil {
		return c.err
	}
	spec["breakdowns"] = breakdowns
	body, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	plan, err := query.Parse(body, overAllDatasets)
	if err != nil {
		return err
	}
	plan.Limit = math.MaxInt32 // Jaeger's lists cannot say that they were cut, so only the budget limits them
	result, err := c.engine.Query(c.request.Context(), plan, c.allowPartial)
	if err != nil {
		return explain(err)
	}
	defer result.Close()
	c.noteMissing(result.Missing)
	key := make([]event.Value, len(breakdowns))
	for _, group := range result.Totals.Chosen {
		for i := range key {
			key[i] = result.Totals.Key(group, i)
		}
		visit(key, result.Totals.Value(group, 0, 0).Float())
	}
	return nil
}

func overAllTime(filters []object) object {
	const afterAnyRow = math.MaxUint64/uint64(time.Second) + 1
	return object{"start_time": 0, "end_time": afterAnyRow, "filters": filters}
}

func (c *call) services() ([]string, error) {
	services := []string{}
	err := c.eachGroup(overAllTime(spanFilters()), serviceColumns, func(key []event.Value, _ float64) {
		services = append(services, serviceAmong(key))
	})
	slices.Sort(services)
	return slices.Compact(services), err
}

type operation struct {
	Name string `json:"name"`
	Kind string `json:"spanKind"`
}

// operations lists a service's by name. Spans of no kind count as being of the kind blank.
func (c *call) operations(service, blank string) ([]operation, error) {
	operations, wanted := []operation{}, strings.ToLower(c.text(spanKind...))
	spec := overAllTime(append(spanFilters(), serviceFilter(service)))
	err := c.eachGroup(spec, []string{event.Name, event.SpanKind}, func(key []event.Value, _ float64) {
		o := operation{key[0].Text(), key[1].Text()}
		if o.Kind == "" || o.Kind == "unspecified" {
			o.Kind = blank
		}
		if wanted == "" || wanted == o.Kind {
			operations = append(operations, o)
		}
	})
	slices.SortFunc(operations, func(a, b operation) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Kind, b.Kind))
	})
	return slices.Compact(operations), err
}

type dependency struct {
	Parent string `json:"parent"`
	Child  string `json:"child"`
	Calls  uint64 `json:"callCount"`
}

// dependencies counts the spans whose parent is of another service. Unless service is empty, one of the two is that.
func (c *call) dependencies(start, end time.Time, service string) ([]dependency, error) {
	var breakdowns []string
	for _, column := range serviceColumns {
		breakdowns = append(breakdowns, "parent."+column)
	}
	hasParent := object{"column": "parent." + event.Duration, "op": "exists"}
	calls := map[dependency]float64{}
	spec := between(start, end, append(spanFilters(), hasParent))
	err := c.eachGroup(spec, append(breakdowns, serviceColumns...), func(key []event.Value, count float64) {
		d := dependency{Parent: serviceAmong(key[:len(serviceColumns)]), Child: serviceAmong(key[len(serviceColumns):])}
		if d.Parent != d.Child && (service == "" || service == d.Parent || service == d.Child) {
			calls[d] += count
		}
	})
	dependencies := slices.AppendSeq([]dependency{}, maps.Keys(calls))
	for i, d := range dependencies {
		dependencies[i].Calls = uint64(math.Round(calls[d]))
	}
	slices.SortFunc(dependencies, func(a, b dependency) int {
		return cmp.Or(strings.Compare(a.Parent, b.Parent), strings.Compare(a.Child, b.Child))
	})
	return dependencies, err
}
