package api

import (
	"fmt"
	"net/http"

	"github.com/spanieldb/spaniel/backend/engine"
)

// progressHeader has a name that the client makes up for its request, by which it can ask how far that has come.
const progressHeader = "Spaniel-Progress"

// watch lets ServeProgress find a request that has a name, until done is called.
func (router *Router) watch(r *http.Request) (watched *http.Request, done func()) {
	name := r.Header.Get(progressHeader)
	if name == "" {
		return r, func() {}
	}
	progress := new(engine.Progress)
	router.running.Store(name, progress)
	return r.WithContext(engine.WithProgress(r.Context(), progress)), func() { router.running.CompareAndDelete(name, progress) }
}

// ServeProgress tells how far the running request that is named by the path's id has come.
func (router *Router) ServeProgress(w http.ResponseWriter, r *http.Request) error {
	progress, found := router.running.Load(r.PathValue("id"))
	if !found {
		return NewProblem(http.StatusNotFound, fmt.Sprintf("id: no request with %s: %s is running", progressHeader, r.PathValue("id")))
	}
	done, total := progress.(*engine.Progress).Rows()
	w.Header().Set("Cache-Control", "no-store")
	WriteJSON(w, http.StatusOK, map[string]int64{"rows_done": done, "rows_total": total})
	return nil
}
