package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/internal/instance"
)

// Where the keys of our components begin.
const (
	storageKey  = "extensions::spaniel_storage::"
	exporterKey = "exporters::spaniel::"
	queryKey    = "receivers::spaniel_query::"
)

const allDatasets = "__all__"

// server is a collector and its data folder. Its methods fail the test on any error.
type server struct {
	*instance.Process
	t       *testing.T
	options instance.Options
	stage   string // within atEveryStage
}

// serve starts a collector, which must shut down cleanly at the end of the test.
func serve(t *testing.T, settings instance.Settings) *server { return launch(t, shipped(t, settings)) }

// launch is serve for any config.
func launch(t *testing.T, options instance.Options) *server {
	s := &server{t: t, options: options}
	s.start()
	t.Cleanup(func() { assert.NoError(t, s.Stop()) })
	return s
}

// in gives the server for use within a subtest, which must not restart it.
func (s *server) in(t *testing.T) *server { return &server{s.Process, t, s.options, s.stage} }

func (s *server) start() {
	s.t.Helper()
	process, err := instance.Start(s.t.Context(), s.options)
	require.NoError(s.t, err)
	s.Process = process
}

func (s *server) restart() {
	s.t.Helper()
	require.NoError(s.t, s.Stop())
	s.start()
}

func (s *server) flush() {
	s.t.Helper()
	require.Equal(s.t, http.StatusOK, s.call(http.MethodPost, instance.FlushPath, "").Status)
}

// The stages that lie between the first, in the head, and the last, after a flush and a restart.
const (
	replayed = "replayed from the log"
	flushed  = "flushed"
)

// atEveryStage runs check with the rows in each place that they can be read from.
func (s *server) atEveryStage(check func(s *server)) {
	for _, stage := range []struct {
		name  string
		enter func()
	}{{"in the head", func() {}}, {replayed, s.restart}, {flushed, s.flush}, {"flushed and restarted", s.restart}} {
		stage.enter()
		s.stage = stage.name
		s.t.Run(stage.name, func(t *testing.T) { check(s.in(t)) })
	}
}

func (s *server) send(traces ptrace.Traces) {
	s.t.Helper()
	require.NoError(s.t, s.SendTraces(s.t.Context(), traces))
}

// request gives the reply, whatever its status.
func (s *server) request(method, url string, header http.Header, body string) *instance.Reply {
	s.t.Helper()
	reply, err := s.Do(s.t.Context(), method, url, header, []byte(body))
	require.NotNil(s.t, reply, "%v", err)
	return reply
}

// call is request for the query port, with no headers.
func (s *server) call(method, path, body string) *instance.Reply {
	s.t.Helper()
	return s.request(method, s.QueryURL(path), http.Header{}, body)
}

// overAllTime makes a specification of some fields, over every time that OTLP can carry.
func overAllTime(fields ...string) string {
	return "{" + strings.Join(append(fields, `"start_time": 0, "end_time": 20000000000`), ", ") + "}"
}

// where is the field of a specification that has these filters.
func where(filters ...string) string { return `"filters": [` + strings.Join(filters, ", ") + "]" }

func filter(column, op string, value any) string {
	operand, _ := json.Marshal(value) // a test's values are all plain
	return fmt.Sprintf(`{"column": %q, "op": %q, "value": %s}`, column, op, operand)
}

// isSpan leaves out events, links and logs.
var isSpan = filter("span.kind", "exists", nil)

// query runs a specification's fields over all datasets and all time.
func (s *server) query(fields ...string) []instance.Group {
	s.t.Helper()
	groups, err := s.Query(s.t.Context(), allDatasets, overAllTime(fields...))
	require.NoError(s.t, err)
	return groups
}

// count is the number of rows that pass the filters.
func (s *server) count(filters ...string) (rows int) {
	s.t.Helper()
	for _, group := range s.query(where(filters...), `"usage_mode": true`) {
		rows += int(group["COUNT"].(float64))
	}
	return rows
}

// decode reads a reply that must have a status.
func decode[T any](t *testing.T, reply *instance.Reply, status int) (value T) {
	t.Helper()
	require.Equal(t, status, reply.Status, "%s", reply.Body)
	require.NoError(t, json.Unmarshal(reply.Body, &value))
	return value
}

type problem struct {
	Status     int
	Detail     string
	TypeDetail []struct{ Field string } `json:"type_detail"`
}

func requireProblem(t *testing.T, reply *instance.Reply, status int) problem {
	t.Helper()
	p := decode[problem](t, reply, status)
	assert.Equal(t, "application/problem+json", reply.Header.Get("Content-Type"))
	assert.Equal(t, status, p.Status)
	return p
}

// files lists the files of every partition whose names match a pattern.
func (s *server) files(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(s.options.DataFolder, "partition-*", pattern))
	require.NoError(s.t, err)
	return paths
}

// readUntil reads a process's output up to a line that has some text, or else to its end.
func readUntil(output io.Reader, text string) (read string, found bool) {
	for lines := bufio.NewScanner(output); !found && lines.Scan(); {
		read, found = read+lines.Text()+"\n", strings.Contains(lines.Text(), text)
	}
	return read, found
}
