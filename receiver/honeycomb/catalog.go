package honeycomb

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/spanieldb/spaniel/backend/engine"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/receiver/api"
)

type dataset struct {
	Name        string    `json:"name"`
	Slug        string    `json:"slug"`
	Columns     int       `json:"regular_columns_count"`
	LastWritten time.Time `json:"last_written_at"`
}

func (h routes) listDatasets(ctx context.Context) ([]dataset, error) {
	infos, err := h.node.Datasets(ctx)
	list := make([]dataset, len(infos))
	for i, info := range infos {
		list[i] = dataset{info.Name, info.Slug, info.Columns, time.Unix(info.LastArrival, 0).UTC()}
	}
	return list, err
}

func (h routes) datasets(w http.ResponseWriter, r *http.Request) error {
	list, err := h.listDatasets(r.Context())
	if err == nil {
		api.WriteJSON(w, http.StatusOK, list)
	}
	return err
}

func (h routes) dataset(w http.ResponseWriter, r *http.Request) error {
	list, err := h.listDatasets(r.Context())
	if err != nil {
		return err
	}
	slug := event.Slug(r.PathValue("dataset"))
	i := slices.IndexFunc(list, func(d dataset) bool { return d.Slug == slug })
	if i < 0 {
		return fmt.Errorf("%w: %q", engine.ErrNoDataset, slug)
	}
	api.WriteJSON(w, http.StatusOK, list[i])
	return nil
}

type column struct {
	ID      string `json:"id"`
	KeyName string `json:"key_name"`
	// Type is the one of Types that can show all of the column's values.
	Type        string    `json:"type"`
	Types       []string  `json:"types"`
	LastWritten time.Time `json:"last_written"`
}

var typeNames = [...]string{event.String: "string", event.Bool: "boolean", event.Int: "integer", event.Float: "float"}

func columnOf(info engine.ColumnInfo) column {
	c := column{ID: fmt.Sprintf("%016x", xxh3.HashString(info.Name)), KeyName: info.Name, LastWritten: time.Unix(info.LastArrival, 0).UTC()}
	for kind, name := range typeNames {
		if info.Kinds.Has(event.Kind(kind)) {
			c.Type, c.Types = name, append(c.Types, name)
		}
	}
	if len(c.Types) > 1 && (info.Kinds.Has(event.String) || info.Kinds.Has(event.Bool)) {
		c.Type = typeNames[event.String]
	}
	return c
}

func (h routes) columns(w http.ResponseWriter, r *http.Request) error {
	infos, err := h.node.Columns(r.Context(), event.Selector(r.PathValue("dataset")))
	if err != nil {
		return err
	}
	if parameters := r.URL.Query(); parameters.Has("key_name") {
		name := parameters.Get("key_name")
		i := slices.IndexFunc(infos, func(c engine.ColumnInfo) bool { return c.Name == name })
		if i < 0 {
			return api.NewProblem(http.StatusNotFound, fmt.Sprintf("key_name: there is no column %q", name))
		}
		api.WriteJSON(w, http.StatusOK, columnOf(infos[i]))
		return nil
	}
	list := make([]column, len(infos))
	for i, info := range infos {
		list[i] = columnOf(info)
	}
	api.WriteJSON(w, http.StatusOK, list)
	return nil
}
