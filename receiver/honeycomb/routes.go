// Package honeycomb serves the routes under /1/, which follow Honeycomb's API.
package honeycomb

import (
	"net/http"
	"time"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/receiver/api"
)

type routes struct{ node *node.Node }

// Register adds the routes.
func Register(router *api.Router, n *node.Node) {
	h := routes{n}
	router.Add(api.Route{Pattern: "POST /1/query/{dataset}", Parameters: []string{"series", api.AllowPartial}, Serve: h.query})
	router.Add(api.Route{Pattern: "GET /1/datasets", Serve: h.datasets})
	router.Add(api.Route{Pattern: "GET /1/datasets/{dataset}", Serve: h.dataset})
	router.Add(api.Route{Pattern: "GET /1/columns/{dataset}", Parameters: []string{"key_name"}, Serve: h.columns})
	router.Add(api.Route{Pattern: "POST /1/admin/flush", Serve: h.flush, Unhurried: true})
	router.Add(api.Route{Pattern: "GET /1/admin/gaps", Serve: h.gaps})
	router.Add(api.Route{Pattern: "POST /1/admin/gaps/{id}/accept", Serve: h.acceptGap})
	h.addExploring(router)
}

// options gives what a request's URL and the stored derived columns say of its specification.
func (h routes) options(r *http.Request, now time.Time) (query.Options, error) {
	return query.Options{Dataset: r.PathValue("dataset"), Now: now}, nil
}
