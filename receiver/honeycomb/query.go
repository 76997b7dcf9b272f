package honeycomb

import (
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/receiver/api"
)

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
	options, err := h.options(r, began)
	if err != nil {
		return err
	}
	options.Series = series
	plan, err := query.Parse(body, options)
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
