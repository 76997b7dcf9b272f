// Package honeycomb serves the routes under /1/, which follow Honeycomb's API.
package honeycomb

import (
	"net/http"
	"time"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/receiver/api"
)

type routes struct {
	node *node.Node
	runs *runs
}

// Register adds the routes.
func Register(router *api.Router, n *node.Node) {
	h := routes{n, newRuns(n, router)}
	add := func(pattern string, status int, serve func(*http.Request) (any, error), parameters ...string) {
		router.Add(api.Route{Pattern: pattern, Parameters: parameters, Serve: replyWith(status, serve)})
	}
	router.Add(api.Route{Pattern: "POST /1/query/{dataset}", Parameters: []string{"series", "totals", "other", api.AllowPartial}, Serve: h.query})
	router.Add(api.Route{Pattern: "GET /1/progress/{id}", Serve: router.ServeProgress})
	add("GET /1/auth", http.StatusOK, auth)

	add("GET /1/history", http.StatusOK, h.listHistory)
	add("POST /1/history/{dataset}", http.StatusOK, h.addToHistory)
	add("DELETE /1/history/entries/{id}", http.StatusNoContent, h.removeFromHistory)

	add("POST /1/queries/{dataset}", http.StatusOK, h.createQuery)
	add("GET /1/queries/{dataset}/{id}", http.StatusOK, h.getQuery)
	router.Add(api.Route{Pattern: "POST /1/query_results/{dataset}", Parameters: []string{api.AllowPartial}, Serve: h.createResult})
	router.Add(api.Route{Pattern: "GET /1/query_results/{dataset}/{id}", Serve: h.getResult})
	router.Add(api.Route{Pattern: "GET /1/query_results/{dataset}/{id}/graph.svg", Serve: h.getGraph})
	add("DELETE /1/query_results/{dataset}/{id}", http.StatusNoContent, h.deleteResult)

	add("GET /1/datasets", http.StatusOK, h.listDatasets)
	router.Add(api.Route{Pattern: "POST /1/datasets", Serve: h.createDataset})
	add("GET /1/datasets/{dataset}", http.StatusOK, h.getDataset)
	add("PUT /1/datasets/{dataset}", http.StatusOK, h.updateDataset)
	add("DELETE /1/datasets/{dataset}", http.StatusAccepted, h.deleteDataset)
	add("GET /1/dataset_definitions/{dataset}", http.StatusOK, h.getDefinitions)
	add("PATCH /1/dataset_definitions/{dataset}", http.StatusOK, h.patchDefinitions)

	add("GET /1/columns/{dataset}", http.StatusOK, h.listColumns, "key_name")
	add("POST /1/columns/{dataset}", http.StatusCreated, h.createColumn)
	add("GET /1/columns/{dataset}/{id}", http.StatusOK, h.getColumn)
	add("PUT /1/columns/{dataset}/{id}", http.StatusOK, h.updateColumn)
	add("DELETE /1/columns/{dataset}/{id}", http.StatusNoContent, h.deleteColumn)

	add("GET /1/derived_columns/{dataset}", http.StatusOK, h.listDerived, "alias")
	add("POST /1/derived_columns/{dataset}", http.StatusCreated, h.saveDerived)
	add("GET /1/derived_columns/{dataset}/{id}", http.StatusOK, h.getDerived)
	add("PUT /1/derived_columns/{dataset}/{id}", http.StatusOK, h.saveDerived)
	add("DELETE /1/derived_columns/{dataset}/{id}", http.StatusNoContent, h.deleteDerived)

	router.Add(api.Route{Pattern: "POST /1/admin/flush", Serve: h.flush, Unhurried: true})
	router.Add(api.Route{Pattern: "GET /1/admin/gaps", Serve: h.gaps})
	router.Add(api.Route{Pattern: "POST /1/admin/gaps/{id}/accept", Serve: h.acceptGap})
	h.addExploring(router)
}

// options gives what a request's URL and the stored derived columns say of its specification.
func (h routes) options(r *http.Request, now time.Time) query.Options {
	return query.Options{Dataset: r.PathValue("dataset"), Now: now, Stored: h.node.Saved.Schema().Expressions(scope(r))}
}
