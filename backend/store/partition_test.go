package store_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/backend/store"
	"github.com/spanieldb/spaniel/internal/querytest"
)

const segments = "*.segment"

// sealed makes a closed node whose segments have so many rows each, and arrived a gap apart.
func sealed(t *testing.T, gap time.Duration, sizes ...int) *querytest.Server {
	s, next := querytest.Start(t, func(o *node.Options) { o.Store.SegmentRows = 1 }), 1
	for _, size := range sizes {
		s.Advance(gap)
		s.Send(querytest.Spans(next, size))
		s.Flush()
		next += size
	}
	s.Close()
	s.Options.Store.SegmentRows = 1000
	return s
}

func open(t *testing.T, s *querytest.Server) *store.Partition {
	t.Helper()
	p, err := store.Open(t.Context(), s.Path(""), s.Options.Store)
	require.NoError(t, err)
	return p
}

// readParts reads every row of a snapshot, releases it, and gives the rows of each part.
func readParts(t *testing.T, snapshot *store.Snapshot) (sizes []int) {
	t.Helper()
	defer snapshot.Release()
	for _, part := range snapshot.Parts {
		source, done, err := part.Open(t.Context(), func(int) error { return nil })
		require.NoError(t, err)
		rows := 0
		for index, block := range source.Blocks() {
			batch, err := column.NewRowReader(source).Read(index, column.AllRows[:block.Rows])
			require.NoError(t, err)
			rows += len(batch.Rows)
		}
		done()
		sizes = append(sizes, rows)
	}
	return sizes
}

func TestMergeJoinsNeighboursWithinTheLimits(t *testing.T) {
	for name, c := range map[string]struct {
		sizes, want []int
		background  bool
		gap         time.Duration
		headBytes   int
	}{
		"all that fit":                 {sizes: []int{1, 2, 3}, want: []int{6}},
		"up to the rows of a segment":  {sizes: []int{600, 400, 1, 1000, 2, 3}, want: []int{1000, 1, 1000, 5}},
		"up to the memory of a head":   {sizes: []int{1, 2}, headBytes: 1, want: []int{1, 2}},
		"not across distant arrivals":  {sizes: []int{1, 2, 3}, gap: 4 * 24 * time.Hour, want: []int{3, 3}},
		"in the background, not three": {sizes: []int{5, 5, 5}, background: true, want: []int{5, 5, 5}},
		"in the background, peers":     {sizes: []int{100, 5, 5, 5, 5}, background: true, want: []int{100, 20}},
	} {
		t.Run(name, func(t *testing.T) {
			s := sealed(t, c.gap, c.sizes...)
			if c.headBytes > 0 {
				s.Options.Store.HeadBytes = c.headBytes
			}
			require.NoError(t, open(t, s).Merge(t.Context(), !c.background))
			assert.Len(t, s.Files(segments), len(c.want))
			assert.Equal(t, c.want, readParts(t, open(t, s).Snapshot()))
		})
	}
}

func TestMergeGoesRoundADamagedSegmentAndKeepsIt(t *testing.T) {
	s := sealed(t, 0, 1, 2, 3, 4, 5)
	damaged := s.Files(segments)[2]
	querytest.Rewrite(t, damaged, func(stored []byte) []byte { return querytest.Flipped(stored, 0) })
	p := open(t, s)
	require.ErrorContains(t, p.Merge(t.Context(), true), damaged)
	require.NoError(t, p.Merge(t.Context(), true), "it is reported once")

	querytest.Rewrite(t, damaged, func(stored []byte) []byte { return querytest.Flipped(stored, 0) })
	assert.Equal(t, []int{3, 3, 9}, readParts(t, p.Snapshot()))
}

func TestASnapshotOutlivesMergeAndExpiry(t *testing.T) {
	s := sealed(t, 0, 1, 2)
	p := open(t, s)
	before := p.Snapshot()
	require.NoError(t, p.Merge(t.Context(), true))
	merged := p.Snapshot()
	p.Expire(s.Now().Add(2*p.Retention), 0)
	require.NoError(t, p.Publish(t.Context()))
	assert.Empty(t, readParts(t, p.Snapshot()))

	assert.Equal(t, []int{3}, readParts(t, merged))
	assert.Len(t, s.Files(segments), 2)
	assert.Equal(t, []int{1, 2}, readParts(t, before))
	assert.Empty(t, s.Files(segments))
}

func TestRetentionCountsFromArrival(t *testing.T) {
	s := querytest.Start(t, func(o *node.Options) { o.Store.Retention = time.Hour })
	ancient, future := querytest.Spans(1, 1), querytest.Spans(2, 1)
	querytest.FirstSpan(ancient).SetStartTimestamp(0)
	querytest.FirstSpan(future).SetStartTimestamp(1 << 63)
	s.Send(ancient)
	s.Send(future)
	s.Flush()
	s.Advance(time.Hour)
	s.Send(querytest.Spans(3, 1))
	s.Flush()
	assert.Equal(t, 3, s.Rows())

	s.Advance(time.Second)
	s.Flush()
	s.Restart()
	assert.Equal(t, 1, s.Rows())
	assert.Len(t, s.Files(segments), 1)
}

func TestTheSizeCapDropsTheOldestButNeverTheNewest(t *testing.T) {
	s := sealed(t, 0, 1, 2, 3)
	var newestTwo int64
	for _, path := range s.Files(segments)[1:] {
		info, err := os.Stat(path)
		require.NoError(t, err)
		newestTwo += info.Size()
	}
	for _, step := range []struct {
		maxBytes int64
		want     []int
	}{{0, []int{1, 2, 3}}, {newestTwo, []int{2, 3}}, {newestTwo - 1, []int{3}}, {1, []int{3}}} {
		p := open(t, s)
		p.Expire(s.Now(), step.maxBytes)
		assert.Equal(t, step.want, readParts(t, p.Snapshot()), "at most %d bytes", step.maxBytes)
	}
}

func TestACrashBeforeOrAfterPublishingLeavesEachRowOnce(t *testing.T) {
	deleted := []string{segments, "*.window", "*.catalog", "log/*.log"}
	for when, restored := range map[string][]string{"before": append(deleted, "manifest"), "after": deleted} {
		t.Run(when, func(t *testing.T) {
			s := sealed(t, 0, 1, 2)
			require.NoError(t, s.Open())
			s.Send(querytest.Spans(4, 4))
			s.Close()
			before := t.TempDir()
			require.NoError(t, os.CopyFS(before, os.DirFS(s.Path(""))))
			require.NoError(t, s.Open())
			s.Flush()
			s.Close()

			// The folder gets back all that sealing and merging deleted, and maybe the old manifest.
			for _, pattern := range restored {
				paths, err := filepath.Glob(filepath.Join(before, pattern))
				require.NoError(t, err)
				for _, path := range paths {
					require.NoError(t, os.Rename(path, s.Path(path[len(before):])))
				}
			}
			for _, name := range []string{"unfinished.segment.tmp", "notes.txt"} {
				require.NoError(t, os.WriteFile(s.Path(name), nil, 0o600))
			}
			require.NoError(t, s.Open())
			s.Send(querytest.Spans(1, 7))
			assert.Equal(t, 7, s.Rows())
			s.Flush()
			assert.Len(t, s.Files(segments), 1)
			assert.Len(t, s.Files("*.window"), 1)
			assert.Len(t, s.Files("log/*.log"), 1)
			assert.Empty(t, s.Files("*.tmp"))
			assert.FileExists(t, s.Path("notes.txt"))
		})
	}
}

func TestWithoutASoundManifestNothingIsOpenedOrDeleted(t *testing.T) {
	s := sealed(t, 0, 1, 2)
	path := s.Path("manifest")
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	for what, damaged := range querytest.Damaged(stored, 1) {
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		err := s.Open()
		require.ErrorIs(t, err, encoding.ErrCorrupt, what)
		require.ErrorContains(t, err, path, what)
	}
	require.NoError(t, os.Remove(path))
	require.ErrorContains(t, s.Open(), path)
	assert.Len(t, s.Files(segments), 2)
}

func TestOddClocksDoNotMakeOtherQueriesReadTheirSegment(t *testing.T) {
	s := querytest.Start(t)
	for n, second := range []uint64{0, 1e9, querytest.Epoch, 4e9} {
		traces := querytest.Spans(n+1, 1)
		querytest.FirstSpan(traces).SetStartTimestamp(pcommon.Timestamp(second * 1e9))
		s.Send(traces)
	}
	s.Flush()
	for start, read := range map[int64]int{0: 1, 1: 0, 1e9 - 60: 0, 1e9: 1, querytest.Epoch - 59: 1, querytest.Epoch + 1: 0, 4e9: 1} {
		status, reply := s.Do(http.MethodPost, querytest.Totals, fmt.Sprintf(`{"start_time":%d,"time_range":60}`, start))
		require.Equal(t, http.StatusOK, status, reply)
		assert.Contains(t, reply, fmt.Sprintf(`"disk":%d`, read), "from %d", start)
		assert.Contains(t, reply, fmt.Sprintf(`"COUNT":%d`, read), "from %d", start)
	}
}
