package jaeger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/spanieldb/spaniel/receiver/api"
)

// heldBytes is how much of a reply is kept back. An error within that much can still be sent with its own status.
const heldBytes = 256 << 10

// reply writes JSON as it is made, and keeps the first error.
type reply struct {
	w     http.ResponseWriter
	held  bytes.Buffer
	begun bool
	last  byte
	err   error
}

func (r *reply) text(text string) *reply { return r.write([]byte(text)) }

func (r *reply) write(text []byte) *reply {
	r.last = text[len(text)-1]
	if r.held.Len()+len(text) <= heldBytes {
		r.held.Write(text)
	} else if r.flush() == nil {
		r.send(text)
	}
	return r
}

func (r *reply) value(v any) *reply {
	text, err := json.Marshal(v)
	if err != nil {
		r.err = cmp.Or(r.err, err)
		return r
	}
	return r.write(text)
}

// item starts the next item of a list, or the next field of an object.
func (r *reply) item() *reply {
	if r.last == '[' || r.last == '{' {
		return r
	}
	return r.text(",")
}

func (r *reply) flush() error {
	if r.err == nil {
		r.send(r.held.Bytes())
	}
	r.held.Reset()
	return r.err
}

func (r *reply) send(text []byte) {
	if !r.begun {
		r.begun = true
		api.Begin(r.w, http.StatusOK)
	}
	if _, err := r.w.Write(text); err != nil {
		r.err = fmt.Errorf("%w: %w", context.Canceled, err) // the client has left, or is too slow
	}
}

func writeV1Error(w http.ResponseWriter, p *api.Problem) {
	status := statusOf(p)
	writeError(w, status, map[string]any{"data": nil, "total": 0, "limit": 0, "offset": 0, "errors": []v1Error{{Code: status, Message: p.Detail}}})
}

func writeV3Error(w http.ResponseWriter, p *api.Problem) {
	status := statusOf(p)
	writeError(w, status, map[string]any{"error": map[string]any{"httpCode": status, "message": p.Detail}})
}

func statusOf(p *api.Problem) int {
	if p.Status == http.StatusUnprocessableEntity && len(p.TypeDetail) > 0 {
		return http.StatusBadRequest
	}
	return p.Status
}

// writeError breaks off a reply that has begun. Clients would overlook an error in a reply that is otherwise sound,
// so the JSON stays unfinished, the error follows on a line of its own, and the body gets no end.
func writeError(w http.ResponseWriter, status int, body any) {
	if begun := w.Header().Get("Content-Type") != ""; !begun {
		api.WriteJSON(w, status, body)
		return
	}
	_, _ = w.Write([]byte("\n")) // these fail only if the client has left
	_ = json.NewEncoder(w).Encode(body)
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}
