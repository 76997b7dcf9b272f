package segment_test

import (
	"bytes"
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/blob"
	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/manifest"
	"github.com/spanieldb/spaniel/backend/segment"
	"github.com/spanieldb/spaniel/internal/querytest"
)

func inspect(stored []byte) ([]segment.ColumnUse, error) {
	s, err := segment.Open("inspected", bytes.NewReader(stored), int64(len(stored)), segment.NewCache(1<<20))
	if err != nil {
		return nil, err
	}
	uses, faults := s.Inspect()
	return uses, errors.Join(faults...)
}

// A new kind of chunk that Inspect does not read fails this.
func TestInspectFindsDamageToAnyByte(t *testing.T) {
	for spans, stride := range map[int]int{40: 1, 1100: 37} {
		_, path, stored := seal(t, spans)
		uses, err := inspect(stored)
		require.NoError(t, err)
		var inColumns int64
		for _, use := range uses {
			inColumns += use.Bytes
		}
		m, _, err := manifest.NewKeeper(blob.Folder(filepath.Dir(path))).Load(t.Context())
		require.NoError(t, err)
		assert.EqualValues(t, len(stored)-m.Segments[0].Tail, inColumns, "all but the tail is in some column")
		for what, damaged := range querytest.Damaged(stored, stride) {
			_, err := inspect(damaged)
			require.ErrorIs(t, err, encoding.ErrCorrupt, what)
		}
	}
}
