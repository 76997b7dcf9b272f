package honeycomb

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spanieldb/spaniel/backend/saved"
)

// definition names the column that plays a role.
type definition struct {
	Name       string `json:"name"`
	ColumnType string `json:"column_type"`
}

func definitionsOf(schema *saved.Schema, slug string) map[string]definition {
	all, derived := map[string]definition{}, schema.Expressions(slug)
	for role := range saved.DefaultDefinitions {
		d := definition{schema.Dataset(slug).Definition(role), "column"}
		if _, ok := derived[d.Name]; ok {
			d.ColumnType = "derived_column"
		}
		all[role] = d
	}
	return all
}

func (h routes) getDefinitions(r *http.Request) (any, error) {
	if scope(r) == "" {
		return nil, noDataset(r.PathValue("dataset"))
	}
	_, err := h.checkScope(r)
	return definitionsOf(h.node.Saved.Schema(), scope(r)), err
}

// patchDefinitions leaves a role that is absent or null as it is, and gives one with an empty name its default.
func (h routes) patchDefinitions(r *http.Request) (any, error) {
	if scope(r) == "" {
		return nil, noDataset(r.PathValue("dataset"))
	}
	var request map[string]*struct {
		readOnly
		definition
	}
	if err := readBody(r, &request); err != nil {
		return nil, err
	}
	schema, err := h.edit(r, func(s *saved.Schema, d *saved.Dataset) error {
		for _, role := range slices.Sorted(maps.Keys(request)) {
			if _, known := saved.DefaultDefinitions[role]; !known {
				return invalid(role, "is not a definition; those are %s", strings.Join(slices.Sorted(maps.Keys(saved.DefaultDefinitions)), ", "))
			} else if request[role] == nil {
				continue
			}
			if err := define(d, role, request[role].Name, s.Expressions(scope(r))); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return definitionsOf(schema, scope(r)), nil
}

func define(d *saved.Dataset, role, name string, derived map[string]string) error {
	if name == "" || name == saved.DefaultDefinitions[role] {
		delete(d.Definitions, role)
		return nil
	}
	if _, ok := derived[name]; ok && !slices.Contains(labelRoles, role) {
		return invalid(role+".name", "cannot be a derived column, since it is read when an event arrives")
	}
	d.Definitions[role] = name
	return atMost(role+".name", name, maxName)
}

// labelRoles are those that play no part in taking events.
var labelRoles = []string{"status", "route", "user", "log_severity", "log_message"}
