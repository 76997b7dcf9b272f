package otlp_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	husky "github.com/honeycombio/husky/otlp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/otlp"
)

// rateKey is where a pair has the weight of a row.
const rateKey = "(rate)"

// pair is one row as husky and as we flatten it.
type pair struct {
	theirs, ours columns
	builtin      map[string]bool // of ours
}

// comparison counts, by name, the rows that needed each difference.
type comparison struct {
	t    *testing.T
	rows int
	used map[string]int
}

// An ingest key of an environment, for which the dataset is the service.
var huskyRequest = husky.RequestInfo{ApiKey: "key", ContentType: "application/protobuf"}

func (c *comparison) traces(traces ptrace.Traces) {
	body, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	require.NoError(c.t, err)
	theirs, err := husky.TranslateTraceRequestFromReader(c.t.Context(), io.NopCloser(bytes.NewReader(body)), huskyRequest)
	require.NoError(c.t, err)
	c.compare(theirs, func(f *otlp.Flattener, emit otlp.Emit) { f.Traces(traces, emit) })
}

func (c *comparison) logs(logs plog.Logs) {
	body, err := new(plog.ProtoMarshaler).MarshalLogs(logs)
	require.NoError(c.t, err)
	theirs, err := husky.TranslateLogsRequestFromReader(c.t.Context(), io.NopCloser(bytes.NewReader(body)), huskyRequest)
	require.NoError(c.t, err)
	c.compare(theirs, func(f *otlp.Flattener, emit otlp.Emit) { f.Logs(logs, emit) })
}

func (c *comparison) compare(result *husky.TranslateOTLPRequestResult, flatten func(*otlp.Flattener, otlp.Emit)) {
	theirs := huskyRows(result)
	flatten(otlp.NewFlattener(16<<20), func(batch *event.Batch, _ string) {
		for _, row := range slices.Concat(batch.Rows[1:], batch.Rows[:1]) { // husky puts a span after its events and links
			require.NotEmpty(c.t, theirs)
			p := ourRow(batch, row)
			p.theirs, theirs = theirs[0], theirs[1:]
			c.reconcile(p)
		}
	})
	require.Empty(c.t, theirs)
}

func (c *comparison) reconcile(p pair) {
	c.rows++
	for _, d := range differences {
		if d.undo(p) {
			c.used[d.name]++
		}
	}
	if !maps.EqualFunc(p.theirs, p.ours, same) {
		for name, value := range p.theirs {
			if same(value, p.ours[name]) {
				delete(p.theirs, name)
				delete(p.ours, name)
			}
		}
		require.Equal(c.t, p.theirs, p.ours)
	}
}

// same holds for two NaNs too.
func same(a, b any) bool { return a == b || a != a && b != b } //nolint:gocritic // only NaN differs from itself

func huskyRows(result *husky.TranslateOTLPRequestResult) (rows []columns) {
	for _, batch := range result.Batches {
		for _, e := range batch.Events {
			row := e.Attributes
			for name, value := range row {
				switch number := value.(type) {
				case int64:
					row[name] = int(number)
				case uint32:
					row[name] = int(number)
				}
			}
			row[timeKey], row[datasetKey], row[rateKey] = int(e.Timestamp.UnixNano()), batch.Dataset, float64(e.SampleRate)
			rows = append(rows, row)
		}
	}
	return rows
}

func ourRow(batch *event.Batch, row event.Row) pair {
	origin := batch.Origins[row.Origin]
	p := pair{ours: columns{timeKey: int(row.Time), datasetKey: origin.Dataset, rateKey: 1.0}, builtin: map[string]bool{}}
	for _, f := range slices.Concat(origin.Fields, row.Fields) {
		if name := batch.Names[f.Name]; name == event.Weight {
			p.ours[rateKey] = f.Float()
		} else if !event.IsHidden(name) {
			p.ours[name], p.builtin[name] = plain(f.Value), f.Tag.Role() == event.Builtin
		}
	}
	return p
}

// A capture has one OTLP JSON request a line. Captures are kept outside the repository.
func TestCapturesFlattenAsInHusky(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join("..", "..", "shared", "traces", "*.jsonl.gz"))
	require.NoError(t, err)
	if len(paths) == 0 {
		t.Skip("there are no captures")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			compressed, err := os.ReadFile(path)
			require.NoError(t, err)
			reader, err := gzip.NewReader(bytes.NewReader(compressed))
			require.NoError(t, err)
			lines, err := io.ReadAll(reader)
			require.NoError(t, err)
			c := comparison{t: t, used: map[string]int{}}
			for line := range bytes.Lines(lines) {
				traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(line)
				require.NoError(t, err)
				c.traces(traces)
			}
			require.NotZero(t, c.rows)
			t.Logf("%d rows; differences: %v", c.rows, c.used)
		})
	}
}

func TestAwkwardSpansAndLogsFlattenAsInHusky(t *testing.T) {
	c := comparison{t: t, used: map[string]int{}}
	for seed := range uint64(1500) {
		a := newAwkward(seed)
		c.traces(a.traces())
		c.logs(a.logs())
	}
	t.Logf("%d rows; differences: %v", c.rows, c.used)
	for _, d := range differences {
		assert.NotZero(t, c.used[d.name], "no row needed the difference %q", d.name)
	}
}

// The difference that no pair of rows can show.
func TestHuskyRefusesTheInvalidUTF8ThatWeReplace(t *testing.T) {
	traces := sample{own: columns{"text": "a\xff"}}.traces(t)
	body, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	require.NoError(t, err)
	_, err = husky.TranslateTraceRequestFromReader(t.Context(), io.NopCloser(strings.NewReader(string(body))), huskyRequest)
	require.ErrorIs(t, err, husky.ErrFailedParseBody)
	rows, _ := flatten(t, traces)
	assert.Equal(t, "a\uFFFD", rows[0]["text"])
}
