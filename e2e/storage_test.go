package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/internal/instance"
)

func TestSecondProcessOnAFolderIsRefused(t *testing.T) {
	s := serve(t, nil)
	s.send(numberedBatch(0))
	assert.Contains(t, requireRefusal(t, s.options), s.options.DataFolder+" is in use by another process")
	s.send(numberedBatch(1))
	s.restart()
	assert.Equal(t, 2*spansPerBatch, s.count(isSpan))
}

func rewriting(change func(content []byte) []byte) func(path string) error {
	return func(path string) error {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(path, change(content), 0o600)
	}
}

func TestDamagedSegmentIsNamedAndCanBeLeftOut(t *testing.T) {
	const segments, rows = 3, 200
	// The payloads are most of a segment, so that its middle lies among them, and this reads them all.
	readPayloads := overAllTime(where(filter("payload", "does-not-contain", "!")))
	for name, damage := range map[string]func(path string) error{
		"a bit in the middle": rewriting(func(b []byte) []byte { b[len(b)/2] ^= 1; return b }),
		"a bit at the end":    rewriting(func(b []byte) []byte { b[len(b)-1] ^= 1; return b }),
		"cut short":           rewriting(func(b []byte) []byte { return b[:len(b)/2] }),
		"deleted":             os.Remove,
	} {
		t.Run(name, func(t *testing.T) {
			s, random := serve(t, instance.Settings{storageKey + "segments::max_rows": rows}), seeded(1)
			for segment := range segments {
				traces, spans := newBatch("shop")
				for row := range rows {
					span := addSpan(spans, segment*rows+row+1)
					span.SetTraceID(traceID(1))
					span.Attributes().PutStr("payload", noise(random, 500))
				}
				s.send(traces)
			}
			s.flush()
			require.NoError(t, s.Stop())
			files := s.files("*.segment")
			require.Len(t, files, segments)
			require.NoError(t, damage(files[1]))
			s.start()
			damaged, query, trace := filepath.Base(files[1]), instance.QueryPath(allDatasets), instance.TracePath("1")

			assert.Contains(t, requireProblem(t, s.call(http.MethodPost, query, readPayloads), http.StatusServiceUnavailable).Detail, damaged)
			reply := s.call(http.MethodGet, trace, "")
			assert.Equal(t, http.StatusServiceUnavailable, reply.Status)
			assert.Contains(t, string(reply.Body), damaged)

			reply = s.call(http.MethodPost, query+"&allow_partial=true", readPayloads)
			requirePartial(t, reply, damaged)
			groups, err := reply.Groups()
			require.NoError(t, err)
			assert.Equal(t, []instance.Group{{"COUNT": float64((segments - 1) * rows)}}, groups)

			reply = s.call(http.MethodGet, trace+"?allow_partial=true", "")
			requirePartial(t, reply, damaged)
			rest, err := traceOf(reply)
			require.NoError(t, err)
			assert.Equal(t, (segments-1)*rows, rest.SpanCount())
		})
	}
}

func requirePartial(t *testing.T, reply *instance.Reply, file string) {
	t.Helper()
	answer := decode[struct {
		Partial bool
		Missing []string
	}](t, reply, http.StatusOK)
	assert.True(t, answer.Partial)
	require.Len(t, answer.Missing, 1)
	assert.Contains(t, answer.Missing[0], file)
}
