package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/internal/querytest"
)

func TestOnlyTheFirstUnknownColumnsGetASuggestion(t *testing.T) {
	s := querytest.Start(t)
	s.Send(querytest.Spans(1, 1))
	result, err := run(t.Context(), t, s.Node.Engine, `"breakdowns":["name1","name2","name3","name4"]`, false)
	require.NoError(t, err)
	defer result.Close()
	assert.Equal(t, []string{
		`column "name1" has never been seen; the nearest is "name"`,
		`column "name2" has never been seen; the nearest is "name"`,
		`column "name3" has never been seen; the nearest is "name"`,
		`column "name4" has never been seen`,
	}, result.Warnings)
}
