package receiver

import (
	"context"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"

	"github.com/spanieldb/spaniel/backend"
	"github.com/spanieldb/spaniel/receiver/api"
	"github.com/spanieldb/spaniel/receiver/events"
)

// withEvents puts the Events API beside the other routes. It is set up as a server of its own,
// which has the same access rules, but another limit on bodies and another form of errors.
func (r *queryReceiver) withEvents(ctx context.Context, host component.Host, storage *backend.Storage, others http.Handler) (http.Handler, error) {
	routes := api.NewRouter(r.settings.Logger, r.config.QueryTimeout)
	events.Register(routes, events.Intake{Pipeline: r.logs, Dataset: storage.Node().Saved.Dataset, Now: time.Now})
	config := r.config.Server
	config.MaxRequestBodySize = r.config.MaxEventsBodySize
	server, err := config.ToServer(ctx, host.GetExtensions(), r.settings, routes, confighttp.WithErrorHandler(events.WriteStatus))
	if err != nil {
		return nil, err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if path := request.URL.Path; strings.HasPrefix(path, events.BatchPath) || strings.HasPrefix(path, events.EventPath) {
			server.Handler.ServeHTTP(w, request)
		} else {
			others.ServeHTTP(w, request)
		}
	}), nil
}

// teamAsBearer lets Honeycomb's clients, which send their key in a header of their own, pass an authenticator of tokens.
func teamAsBearer(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("X-Honeycomb-Team"); key != "" && r.Header.Get("Authorization") == "" {
			r = r.Clone(r.Context())
			r.Header.Set("Authorization", "Bearer "+key)
		}
		next.ServeHTTP(w, r)
	})
}
