package receiver

import (
	"net/http"

	"github.com/spanieldb/spaniel/backend"
	"github.com/spanieldb/spaniel/receiver/api"
)

const healthPath = "/healthz"

type health struct {
	Status       string            `json:"status"`
	Dependencies map[string]string `json:"dependencies,omitempty"`
}

// writeHealth answers 200 while queries are served, even if nothing can be stored: taking the node
// out of service would then only hide the data that it has.
func writeHealth(w http.ResponseWriter, storage *backend.Storage, mayRead bool) {
	status, reply := http.StatusOK, health{Status: "ok", Dependencies: map[string]string{}}
	for name, fault := range storage.Node().Faults() {
		if reply.Dependencies[name] = "ok"; fault != nil {
			reply.Status, reply.Dependencies[name] = "degraded", fault.Error()
		}
	}
	if !storage.IsReady() {
		status, reply.Status = http.StatusServiceUnavailable, "unavailable"
	}
	if !mayRead {
		reply.Dependencies = nil
	}
	api.WriteJSON(w, status, reply)
}

// openHealth lets a request without credentials have the status alone.
func openHealth(guarded http.Handler, storage *backend.Storage) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == healthPath && r.Header.Get("Authorization") == "" {
			writeHealth(w, storage, false)
		} else {
			guarded.ServeHTTP(w, r)
		}
	})
}
