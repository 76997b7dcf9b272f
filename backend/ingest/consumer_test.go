package ingest_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/internal/querytest"
)

// patience bounds a wait for work in the background, and is not a measure of it.
const patience, tick = time.Minute, 2 * time.Millisecond

func TestAHeadIsSealedByRowsBytesOrAge(t *testing.T) {
	for name, limit := range map[string]func(*node.Options){
		"rows":  func(o *node.Options) { o.Store.SegmentRows = 3 },
		"bytes": func(o *node.Options) { o.Store.HeadBytes = 200 << 10 },
		"age":   func(o *node.Options) { o.Ingest.HeadAge = time.Minute },
	} {
		t.Run(name, func(t *testing.T) {
			s := querytest.Start(t, limit, func(o *node.Options) { o.Ingest.Tick = tick })
			s.Send(querytest.Spans(1, 1))
			s.Advance(59 * time.Second)
			large := querytest.Spans(2, 2)
			querytest.FirstSpan(large).Attributes().PutStr("large", strings.Repeat("x", 200<<10))
			s.Send(large)
			s.Advance(time.Second)
			require.Eventually(t, func() bool {
				return s.Ask(querytest.Totals, querytest.AllTime(`"limit":1`)).Stats.Segments["head"] == 0
			}, patience, tick)
			assert.Len(t, s.Files("*.segment"), 1, "the first span must not have been sealed alone")
			assert.Equal(t, 3, s.Rows())
		})
	}
}

func TestWhilePublishingFailsWritersAreRefusedAndNothingIsLost(t *testing.T) {
	s := querytest.Start(t, func(o *node.Options) { o.Store.SegmentRows, o.Ingest.Tick = 1, tick })
	// A folder in the place of the next manifest makes writing it fail.
	obstacle := s.Path("manifest.tmp")
	require.NoError(t, os.Mkdir(obstacle, 0o700))
	s.Send(querytest.Spans(1, 1))
	require.ErrorContains(t, s.Node.Flush(t.Context()), obstacle)
	require.ErrorContains(t, s.Node.Faults()["storage"], obstacle)
	s.Send(querytest.Spans(2, 1))
	s.Send(querytest.Spans(3, 1))
	_, err := s.Producer.Traces(t.Context(), querytest.Spans(4, 1))
	require.ErrorContains(t, err, obstacle)
	assert.Equal(t, 3, s.Rows())

	require.NoError(t, os.Remove(obstacle))
	require.Eventually(t, func() bool { return s.Node.Faults()["storage"] == nil }, patience, tick)
	s.Send(querytest.Spans(4, 1))
	s.Flush()
	assert.Equal(t, 4, s.Rows())
	assert.Len(t, s.Files("*.segment"), 4, "failed tries must leave no files")
	assert.Len(t, s.Files("*.window"), 1)
}
