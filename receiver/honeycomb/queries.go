package honeycomb

import (
	"errors"
	"maps"
	"net/http"
	"time"

	json "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/spanieldb/spaniel/backend/engine"
	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/backend/saved"
)

// object is a JSON object whose values stay as they were written, so that large integers stay exact.
type object map[string]jsontext.Value

// objectOf reads JSON that is known to be an object.
func objectOf(text []byte) (o object) {
	_ = json.Unmarshal(text, &o)
	return o
}

// jsonOf writes a value that holds nothing that JSON cannot, with the keys of maps in order.
func jsonOf(value any) []byte {
	text, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return text
}

func withID(spec []byte, id string) object {
	o := objectOf(spec)
	o["id"] = jsonOf(id)
	return o
}

// readSpec reads and checks a specification that is to be stored, and leaves out what does not change its meaning.
func (h routes) readSpec(r *http.Request, now time.Time) (spec object, plan *query.Plan, err error) {
	if err := readBody(r, &spec); err != nil {
		return nil, nil, err
	}
	maps.DeleteFunc(spec, func(field string, value jsontext.Value) bool {
		return field == "id" || field == "filter_combination" && string(value) == `"AND"`
	})
	if plan, err = query.Parse(jsonOf(spec), h.options(r, now)); err != nil {
		return nil, nil, err
	} else if plan.Limit > query.DefaultLimit {
		return nil, nil, invalid("limit", "must be from 1 to %d; a result without series may ask for more", query.DefaultLimit)
	}
	_, err = h.checkScope(r)
	return spec, plan, err
}

func (h routes) createQuery(r *http.Request) (any, error) {
	spec, _, err := h.readSpec(r, h.node.Now())
	if err != nil {
		return nil, err
	}
	q := saved.Query{Dataset: scope(r), Spec: jsonOf(spec)}
	return withID(q.Spec, q.ID()), h.node.Saved.Queries.Set(r.Context(), q.ID(), q)
}

// findQuery gives a query of the request's dataset. The field is the one that gave the id.
func (h routes) findQuery(r *http.Request, field, id string) (*saved.Query, error) {
	q, err := h.node.Saved.Queries.Get(r.Context(), id)
	if errors.Is(err, saved.ErrNotFound) || err == nil && q.Dataset != scope(r) {
		return nil, h.missing(r, notFound("%s: the dataset has no query %q", field, id))
	}
	return q, err
}

// missing gives the error of something that was not found, unless it is the whole dataset that does not exist.
func (h routes) missing(r *http.Request, otherwise error) error {
	if _, err := h.checkScope(r); errors.Is(err, engine.ErrNoDataset) {
		return err
	}
	return otherwise
}

func (h routes) getQuery(r *http.Request) (any, error) {
	q, err := h.findQuery(r, "id", r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return withID(q.Spec, r.PathValue("id")), nil
}
