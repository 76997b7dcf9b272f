// Package jaeger serves the routes under /api/, which follow Jaeger's HTTP API.
package jaeger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/backend/engine"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/otlp"
	"github.com/spanieldb/spaniel/receiver/api"
)

// Register adds the routes.
func Register(router *api.Router, e *engine.Engine) {
	router.Add(api.Route{
		Pattern: "GET /api/v3/traces/{id}",
		// Jaeger's clients send the times as hints. The whole trace is found without them, and never adjusted.
		Parameters:   []string{api.AllowPartial, "startTime", "endTime", "rawTraces", "start_time", "end_time", "raw_traces"},
		Serve:        func(w http.ResponseWriter, r *http.Request) error { return serveTrace(w, r, e) },
		WriteProblem: writeError,
	})
}

func writeError(w http.ResponseWriter, p *api.Problem) {
	if p.Status == http.StatusUnprocessableEntity && len(p.TypeDetail) > 0 {
		p.Status = http.StatusBadRequest
	}
	api.WriteJSON(w, p.Status, map[string]any{"error": map[string]any{"httpCode": p.Status, "message": p.Detail}})
}

func explain(err error) error {
	if errors.Is(err, engine.ErrTooLarge) {
		return api.NewProblem(http.StatusUnprocessableEntity, "the trace is too large: "+err.Error())
	}
	return err
}

func serveTrace(w http.ResponseWriter, r *http.Request, e *engine.Engine) error {
	id, ok := event.NormalizeID(r.PathValue("id"), event.IDDigits(event.TraceID))
	if !ok {
		return api.NewProblem(http.StatusBadRequest, "id: a trace id is 1 to 32 hex digits")
	}
	allowPartial, err := api.Flag(r, api.AllowPartial, false)
	if err != nil {
		return err
	}
	found, err := e.Trace(r.Context(), id, allowPartial)
	if err != nil {
		return explain(err)
	}
	defer found.Close()
	trace, err := otlp.Rebuild(found.Rows, func(bytes int) error { return cmp.Or(r.Context().Err(), found.Charge(bytes)) })
	if err != nil {
		return explain(err)
	}
	if trace.SpanCount() == 0 && len(found.Missing) == 0 {
		return api.NewProblem(http.StatusNotFound, fmt.Sprintf("trace %s was not found", id))
	}
	result, err := new(ptrace.JSONMarshaler).MarshalTraces(trace)
	if err != nil {
		return err
	}
	closing := []byte("}\n")
	if len(found.Missing) > 0 {
		missing, err := json.Marshal(found.Missing)
		if err != nil {
			return err
		}
		closing = fmt.Appendf(nil, `,"partial":true,"missing":%s}`+"\n", missing)
	}
	api.Begin(w, http.StatusOK)
	for _, piece := range [][]byte{[]byte(`{"result":`), result, closing} {
		_, _ = w.Write(piece) // it fails only if the client has left
	}
	return nil
}
