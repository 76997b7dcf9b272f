package store_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/blob"
	"github.com/spanieldb/spaniel/backend/manifest"
	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/internal/fakeaws"
	"github.com/spanieldb/spaniel/internal/querytest"
)

// patience bounds a wait for work in the background, and is not a measure of it.
const patience, tick = time.Minute, 2 * time.Millisecond

const inBucket, roomy = "partition-0/" + segments, 1 << 30

func busy(o *node.Options) { o.Ingest.Tick = tick }

func unmerged(o *node.Options) { o.Store.SegmentRows = 1 }

// published makes a node with three spans in one segment in a bucket.
func published(t *testing.T, cacheBytes int64, changes ...func(*node.Options)) (*querytest.Server, *fakeaws.S3) {
	bucket := fakeaws.StartS3(t)
	s := querytest.Start(t, append(changes, querytest.WithBucket(bucket, cacheBytes))...)
	s.Send(querytest.Spans(1, 3))
	s.Flush()
	return s, bucket
}

func sum(s *querytest.Server) querytest.Answer {
	return s.Ask(querytest.Totals, querytest.AllTime(`"calculations":[{"op":"COUNT"},{"op":"SUM","column":"n"}]`))
}

func TestTheDiskIsABoundedCacheOfTheBucket(t *testing.T) {
	const cacheBytes = 30 << 10
	s, bucket := published(t, cacheBytes, unmerged)
	for n := 4; n <= 20; n++ {
		s.Send(querytest.Spans(n, 1))
		s.Flush()
	}
	s.Restart()
	kept := s.Files(segments)
	assert.Len(t, bucket.Keys(inBucket), 18)
	assert.Contains(t, bucket.Keys(inBucket)[17], filepath.Base(kept[len(kept)-1]), "the newest stay")
	answer := sum(s)
	assert.Equal(t, 20, answer.Count())
	assert.Equal(t, map[string]int{"head": 0, "disk": len(kept), "s3": 18 - len(kept), "lambda": 0}, answer.Stats.Segments)
	_, cached := s.Node.Status()
	assert.LessOrEqual(t, cached, int64(cacheBytes))
}

func TestWhatHasBeenFetchedIsNotFetchedAgain(t *testing.T) {
	s, _ := published(t, 0)
	s.Restart(func(o *node.Options) { o.Bucket.CacheBytes = roomy })
	assert.Positive(t, sum(s).Stats.S3Requests)
	again := sum(s)
	assert.Equal(t, 3, again.Count())
	assert.Zero(t, again.Stats.S3Requests)
}

func TestListsAndWarningsReadNoSegment(t *testing.T) {
	s, bucket := published(t, 0)
	s.Restart()
	bucket.TakeRequests(http.MethodGet)
	_, columns := s.Do(http.MethodGet, "/1/columns/shop", "")
	assert.Contains(t, columns, `"key_name":"n"`)
	assert.Len(t, s.Ask("/1/query/shop", `{"start_time":1,"breakdowns":["nn"]}`).Warnings, 1)
	for _, get := range bucket.TakeRequests(http.MethodGet) {
		assert.NotContains(t, get.Key, ".segment")
	}

	s.Close()
	require.NoError(t, bucket.Store().Delete(t.Context(), bucket.Keys("*/*.catalog")[0]))
	s.Restart()
	_, fromFooters := s.Do(http.MethodGet, "/1/columns/shop", "")
	assert.Equal(t, columns, fromFooters)
}

func TestADamagedCopyGivesWayToTheBucketButADamagedObjectIsNamed(t *testing.T) {
	s, bucket := published(t, roomy)
	querytest.Rewrite(t, s.Files(segments)[0], func(stored []byte) []byte { return querytest.Flipped(stored, len(stored)-1) })
	s.Restart()
	assert.Equal(t, 3, sum(s).Count())
	assert.Empty(t, s.Files(segments))

	store, key := bucket.Store(), bucket.Keys(inBucket)[0]
	stored, _, err := store.Get(t.Context(), key)
	require.NoError(t, err)
	for _, damaged := range [][]byte{querytest.Flipped(stored, len(stored)-1), stored[:len(stored)-1], nil} {
		require.NoError(t, store.Delete(t.Context(), key))
		if damaged != nil {
			require.NoError(t, store.Put(t.Context(), key, blob.Bytes(damaged)))
		}
		s.Restart()
		answer := sum(s)
		assert.Equal(t, http.StatusServiceUnavailable, answer.Status)
		assert.Contains(t, answer.Detail, store.Name(key))
	}
}

func TestWhileTheBucketIsDownNothingUnpublishedIsLetGo(t *testing.T) {
	s, bucket := published(t, 5<<10, unmerged, busy)
	bucket.Intercept(fakeaws.Outage)
	sent := 3
	for ; ; sent++ {
		if _, err := s.Producer.Traces(t.Context(), querytest.Spans(sent+1, 1)); err != nil {
			require.ErrorContains(t, err, "SlowDown")
			if len(s.Files(segments)) > 3 {
				break
			}
			sent--
		}
		require.Less(t, sent, 50, "consuming must pause once the cache is full of unpublished segments")
	}
	assert.ErrorContains(t, s.Node.Faults()["s3"], "503")
	partial := s.Ask(querytest.Totals+"&allow_partial=true", querytest.AllTime(`"calculations":[{"op":"COUNT"},{"op":"SUM","column":"n"}]`))
	assert.Len(t, partial.Missing, 1, "only the published segment has left the disk")
	assert.Equal(t, sent-3, partial.Count())

	s.Close() // as a crash would, which loses the unpublished segments but not the log
	bucket.Intercept(nil)
	s.Restart()
	s.Flush()
	assert.Equal(t, sent, sum(s).Count())
}

func TestObjectsAreDeletedOnlyAfterTheDelayAndOrphansToo(t *testing.T) {
	s, bucket := published(t, 0, busy)
	s.Send(querytest.Spans(4, 1))
	require.Eventually(t, func() bool { s.Flush(); return len(bucket.Keys(inBucket)) >= 2 }, patience, tick)
	for _, key := range []string{"orphan.segment", "notes.txt"} {
		require.NoError(t, bucket.Store().Put(t.Context(), "partition-0/"+key, blob.Bytes(nil)))
	}
	s.Restart()
	s.Flush()
	for _, request := range bucket.TakeRequests(http.MethodDelete) {
		assert.Contains(t, request.Key, "probe-")
	}

	s.Restart(func(o *node.Options) { o.Bucket.DeletionDelay = 0 })
	kinds := func() (list []string) {
		for _, key := range bucket.Keys("*/*") {
			list = append(list, key[strings.LastIndexAny(key, "./")+1:])
		}
		return list
	}
	require.Eventually(t, func() bool { return len(kinds()) == 5 }, patience, tick)
	assert.ElementsMatch(t, []string{"manifest", "segment", "window", "catalog", "txt"}, kinds())
	assert.Equal(t, 4, sum(s).Count())

	s.Advance(2 * s.Options.Store.Retention)
	require.Eventually(t, func() bool { return len(bucket.Keys(inBucket)) == 0 }, patience, tick)
}

func TestANodeThatHasBeenReplacedPublishesNothingAndStops(t *testing.T) {
	old, bucket := published(t, 0, busy)
	next := querytest.Start(t, querytest.WithBucket(bucket, 0))
	_, _ = old.Producer.Traces(t.Context(), querytest.Spans(4, 1)) // its own sweep may have told it already
	require.ErrorIs(t, old.Node.Flush(t.Context()), manifest.ErrTaken)
	require.Eventually(t, func() bool {
		_, err := old.Producer.Traces(t.Context(), querytest.Spans(5, 1))
		return err != nil
	}, patience, tick)
	old.Advance(time.Hour)
	assert.Equal(t, http.StatusServiceUnavailable, sum(old).Status)
	next.Restart()
	assert.Equal(t, 3, next.Ask(querytest.Totals+"&allow_partial=true", querytest.AllTime(`"limit":1`)).Count())
}

func TestALostEmbeddedLogIsAGap(t *testing.T) {
	s, _ := published(t, roomy)
	s.Send(querytest.Spans(4, 1))
	s.LoseDisk()
	for range 2 {
		s.Restart()
		answer := sum(s)
		require.Equal(t, http.StatusServiceUnavailable, answer.Status)
		require.Len(t, answer.Missing, 1)
		assert.Contains(t, answer.Missing[0], s.Path("log")+" is gone")
	}
	s.Send(querytest.Spans(1, 4))
	assert.Equal(t, 4, s.Ask(querytest.Totals+"&allow_partial=true", querytest.AllTime(`"limit":1`)).Count(), "the duplicate window comes from the bucket")

	s.Advance(s.Options.Store.Retention + time.Second)
	s.Flush()
	assert.Equal(t, http.StatusOK, sum(s).Status, "a gap expires as its rows would have")
}

func TestAFolderMovesToABucketOnceAndIsNeverMixedWithOtherData(t *testing.T) {
	s, bucket := sealed(t, 0, 1, 2), fakeaws.StartS3(t)
	_, taken := published(t, 0)
	require.ErrorContains(t, s.Open(querytest.WithBucket(taken, 0)), "each have data of their own")

	bucket.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, manifest.Key) {
			server = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fakeaws.Outage(w, r, nil) })
		}
		server.ServeHTTP(w, r)
	})
	require.Error(t, s.Open(querytest.WithBucket(bucket, 0)))
	s.Restart(func(o *node.Options) { o.Bucket = nil })
	assert.Equal(t, 3, s.Rows(), "a move that fails leaves the folder whole")

	bucket.Intercept(nil)
	s.Restart(querytest.WithBucket(bucket, 0))
	s.Send(querytest.Spans(1, 4))
	assert.Equal(t, 4, s.Rows())
	assert.Empty(t, s.Files(segments))
	s.Close()
	home := fmt.Sprintf("s3://%s/%s/partition-0/", fakeaws.Bucket, fakeaws.Prefix)
	require.ErrorContains(t, s.Open(func(o *node.Options) { o.Bucket = nil }), home)
	require.ErrorContains(t, s.Open(querytest.WithBucket(bucket, 0), func(o *node.Options) { o.Bucket.Prefix = "typo" }), home)
}

func TestWithoutItsManifestABucketIsNeitherUsedNorSwept(t *testing.T) {
	s, bucket := published(t, 0, func(o *node.Options) { o.Partitions = 2 })
	s.Send(querytest.Spans(4, 20))
	s.Flush()
	s.LoseDisk()
	require.NoError(t, bucket.Store().Delete(t.Context(), "partition-1/manifest"))
	require.ErrorContains(t, s.Open(func(o *node.Options) { o.Partitions = 1 }), "partition-1/manifest is missing")
}

func backUp(t *testing.T, s *querytest.Server) (restore func()) {
	s.Close()
	backup := t.TempDir()
	require.NoError(t, os.CopyFS(backup, os.DirFS(s.Options.Folder)))
	return func() {
		s.LoseDisk()
		require.NoError(t, os.CopyFS(s.Options.Folder, os.DirFS(backup)))
	}
}

func TestABackupThatHasGoneItsOwnWayIsNotMixedWithTheBucket(t *testing.T) {
	s, toBucket := sealed(t, 0, 1, 2), querytest.WithBucket(fakeaws.StartS3(t), 0)
	restore := backUp(t, s)
	s.Restart(toBucket)
	restore()
	s.Restart(func(o *node.Options) { o.Bucket = nil })
	s.Send(querytest.Spans(4, 1))
	s.Flush()
	s.Close()
	require.ErrorContains(t, s.Open(toBucket), "each have data of their own")
	s.Restart(func(o *node.Options) { o.Bucket = nil })
	assert.Equal(t, 4, s.Rows())
}

func TestALogThatComesBackIsNotTakenForItsSuccessor(t *testing.T) {
	s, _ := published(t, 0)
	restore := backUp(t, s)
	s.LoseDisk()
	s.Restart()
	s.Send(querytest.Spans(4, 1))
	restore()
	s.Restart()
	assert.Len(t, sum(s).Missing, 2)
}
