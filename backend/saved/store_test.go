package saved_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/blob"
	"github.com/spanieldb/spaniel/backend/saved"
	"github.com/spanieldb/spaniel/internal/fakeaws"
	"github.com/spanieldb/spaniel/internal/querytest"
)

func tryOpen(t *testing.T, folder string, bucket blob.Store) (*saved.Store, error) {
	return saved.Open(t.Context(), saved.Options{Folder: folder, Bucket: bucket, CheckDisk: func() error { return nil }})
}

func open(t *testing.T, folder string, bucket blob.Store) *saved.Store {
	t.Helper()
	s, err := tryOpen(t, folder, bucket)
	require.NoError(t, err)
	return s
}

func deepen(ctx context.Context, s *saved.Store) error {
	_, err := s.ChangeSchema(ctx, func(schema *saved.Schema) error {
		schema.Edit("shop").ExpandJSONDepth++
		return nil
	})
	return err
}

func depth(t *testing.T, s *saved.Store) int { return s.Dataset(t.Context(), "shop").ExpandJSONDepth }

func TestConcurrentChangesOfAFolderAreAllKept(t *testing.T) {
	s := open(t, t.TempDir(), nil)
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() {
			_, err := s.Queries.Update(t.Context(), "q", func(q *saved.Query) error {
				q.Dataset += "x"
				return nil
			})
			assert.NoError(t, err)
		})
	}
	writers.Wait()
	q, err := s.Queries.Get(t.Context(), "q")
	require.NoError(t, err)
	assert.Len(t, q.Dataset, 20)
}

func TestAChangeStartsAgainIfAnotherProcessWritesFirst(t *testing.T) {
	bucket := fakeaws.StartS3(t)
	one, other := open(t, t.TempDir(), bucket.Store()), open(t, t.TempDir(), bucket.Store())
	for range 2 { // while there is no object, and while there is one
		interrupt := sync.OnceValue(func() error { return deepen(t.Context(), other) })
		_, err := one.ChangeSchema(t.Context(), func(schema *saved.Schema) error {
			schema.Edit("shop").ExpandJSONDepth += 10
			return interrupt()
		})
		require.NoError(t, err)
	}
	assert.Equal(t, 22, depth(t, one))
}

func TestARefusedChangeLeavesNothing(t *testing.T) {
	folder, refusal := t.TempDir(), errors.New("refused")
	s := open(t, folder, nil)
	require.NoError(t, deepen(t.Context(), s))
	for want, description := range map[error]string{refusal: "", saved.ErrSchemaFull: strings.Repeat("x", saved.MaxSchemaBytes)} {
		_, err := s.ChangeSchema(t.Context(), func(schema *saved.Schema) error {
			d := schema.Edit("shop")
			if d.ExpandJSONDepth, d.Description = 7, description; description == "" {
				return refusal
			}
			return nil
		})
		require.ErrorIs(t, err, want)
		assert.Equal(t, []int{1, 1}, []int{depth(t, s), depth(t, open(t, folder, nil))})
	}
}

func TestAWriteWhoseReplyWasLostIsFoundLater(t *testing.T) {
	bucket := fakeaws.StartS3(t)
	s := open(t, t.TempDir(), bucket.Store())
	bucket.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPut {
			server.ServeHTTP(httptest.NewRecorder(), r)
			bucket.Intercept(fakeaws.Outage)
			fakeaws.Outage(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	})
	require.ErrorIs(t, deepen(t.Context(), s), saved.ErrUnavailable)
	require.Error(t, s.Settle(t.Context()))
	bucket.Intercept(nil)
	require.NoError(t, s.Settle(t.Context()))
	assert.Equal(t, 1, depth(t, s))
}

func TestAMoveThatIsCutShortGoesOn(t *testing.T) {
	folder, bucket := t.TempDir(), fakeaws.StartS3(t)
	s := open(t, folder, nil)
	require.NoError(t, deepen(t.Context(), s))
	for i := range 30 {
		require.NoError(t, s.Queries.Set(t.Context(), strconv.Itoa(i), saved.Query{Dataset: strconv.Itoa(i)}))
	}
	bucket.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if fakeaws.KeyOf(r) == "saved/queries/3" {
			server.ServeHTTP(httptest.NewRecorder(), r)
			fakeaws.Refuse(w, http.StatusForbidden, "AccessDenied")
		} else {
			server.ServeHTTP(w, r)
		}
	})
	_, err := tryOpen(t, folder, bucket.Store())
	require.ErrorContains(t, err, "saved/queries/3")
	bucket.Intercept(nil)
	assert.Equal(t, 1, depth(t, open(t, folder, bucket.Store())))
	assert.Len(t, bucket.Keys("saved/queries/*"), 30)
	left, err := filepath.Glob(filepath.Join(folder, "saved", "*", "*"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAMoveOverwritesNothing(t *testing.T) {
	folder, bucket := t.TempDir(), fakeaws.StartS3(t)
	remote := open(t, t.TempDir(), bucket.Store())
	require.NoError(t, errors.Join(deepen(t.Context(), remote), deepen(t.Context(), remote), deepen(t.Context(), open(t, folder, nil))))
	_, err := tryOpen(t, folder, bucket.Store())
	require.ErrorContains(t, err, "saved/schemas/default differ")
	assert.Equal(t, []int{1, 2}, []int{depth(t, open(t, folder, nil)), depth(t, open(t, t.TempDir(), bucket.Store()))})
}

func TestDamageNamesTheFile(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, deepen(t.Context(), open(t, folder, nil)))
	path := filepath.Join(folder, "saved", "schemas", "default")
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	for how, damaged := range querytest.Damaged(stored, 1) {
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		_, err := tryOpen(t, folder, nil)
		require.ErrorContains(t, err, path, how)
	}
}

func TestAnIDNamesNoOtherFile(t *testing.T) {
	folder := t.TempDir()
	s := open(t, folder, nil)
	require.NoError(t, errors.Join(deepen(t.Context(), s), s.Queries.Delete(t.Context(), "../schemas/default")))
	_, err := s.Queries.Get(t.Context(), "../schemas/default")
	require.ErrorIs(t, err, saved.ErrNotFound)
	assert.Equal(t, 1, depth(t, open(t, folder, nil)))
}
