// Package honeycomb serves the routes under /1/, which follow Honeycomb's API.
package honeycomb

import (
	"fmt"
	"io"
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
}

func (h routes) query(w http.ResponseWriter, r *http.Request) error {
	began := time.Now()
	series, err := api.Flag(r, "series", true)
	if err != nil {
		return err
	}
	allowPartial, err := api.Flag(r, api.AllowPartial, false)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return fmt.Errorf("%w: %w", query.ErrUnparseable, err)
	}
	plan, err := query.Parse(body, query.Options{Dataset: r.PathValue("dataset"), Series: series, Now: began})
	if err != nil {
		return err
	}
	result, err := h.node.Query(r.Context(), plan, allowPartial)
	if err != nil {
		return err
	}
	defer result.Close()
	api.Begin(w, http.StatusOK)
	_ = WriteResult(w, plan, result, time.Since(began)) // it fails only if the client has left
	return nil
}
