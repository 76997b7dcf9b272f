package events

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/saved"
	"github.com/spanieldb/spaniel/internal/querytest"
	"github.com/spanieldb/spaniel/otlp"
	"github.com/spanieldb/spaniel/receiver/api"
)

const (
	now     = querytest.Epoch * 1_000_000_000
	msgpack = "application/msgpack"
)

// fields is the visible fields of a row.
type fields = map[string]any

type row struct {
	dataset string
	time    uint64
	fields  fields
}

// server is the routes in front of a pipeline, which keeps the rows that the exporter makes.
type server struct {
	t        testing.TB
	routes   http.Handler
	settings saved.Dataset
	now      time.Time
	// next, unless nil, has each request first.
	next func(context.Context, plog.Logs) error
	rows []row
}

func newServer(t testing.TB) *server {
	s := &server{t: t, now: time.Unix(0, now)}
	pipeline, err := consumer.NewLogs(s.consume)
	require.NoError(t, err)
	routes := api.NewRouter(zap.NewNop(), time.Minute)
	Register(routes, Intake{
		Pipeline: pipeline, Now: func() time.Time { return s.now },
		Dataset: func(context.Context, string) saved.Dataset { return s.settings },
	})
	s.routes = routes
	return s
}

func (s *server) consume(ctx context.Context, logs plog.Logs) error {
	if s.next != nil {
		if err := s.next(ctx, logs); err != nil {
			return err
		}
	}
	otlp.NewFlattener(16<<20).Logs(logs, func(batch *event.Batch, _ string) {
		origin, got := batch.Origins[batch.Rows[0].Origin], fields{}
		for _, list := range [][]event.Field{origin.Fields, batch.Rows[0].Fields} {
			for _, f := range list {
				if name := batch.Names[f.Name]; !event.IsHidden(name) {
					got[name] = [...]any{event.String: f.Str, event.Bool: f.Bits != 0, event.Int: int(f.Int()), event.Float: f.Float()}[f.Kind()]
				}
			}
		}
		s.rows = append(s.rows, row{origin.Dataset, batch.Rows[0].Time, got})
	})
	return nil
}

// post makes a request with headers given as names and values.
func (s *server) post(path, body string, headers ...string) *httptest.ResponseRecorder {
	s.rows = nil
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	s.routes.ServeHTTP(w, r)
	return w
}

// one sends an event that must be taken, and gives its row.
func (s *server) one(body string, headers ...string) row {
	s.t.Helper()
	reply := s.post(EventPath+"shop", body, headers...)
	require.Equal(s.t, http.StatusOK, reply.Code, reply.Body)
	require.Empty(s.t, reply.Body.String())
	require.Len(s.t, s.rows, 1)
	return s.rows[0]
}

func (s *server) batch(body string, headers ...string) (outcomes []outcome) {
	s.t.Helper()
	reply := s.post(BatchPath+"shop", body, headers...)
	require.Equal(s.t, http.StatusOK, reply.Code, reply.Body)
	require.NoError(s.t, json.Unmarshal(reply.Body.Bytes(), &outcomes))
	return outcomes
}

// refusal gives the error of a reply that must have a status.
func (s *server) refusal(status int, reply *httptest.ResponseRecorder) string {
	s.t.Helper()
	require.Equal(s.t, status, reply.Code, reply.Body)
	require.Empty(s.t, s.rows)
	var body map[string]string
	require.NoError(s.t, json.Unmarshal(reply.Body.Bytes(), &body))
	return body["error"]
}
