package events

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyLargeBodiesWaitForTheirTurn(t *testing.T) {
	places := make(chan struct{}, 1)
	left, cancel := context.WithCancel(t.Context())
	cancel()
	read := func(ctx context.Context, size int) (*turnTaking, error) {
		body := &turnTaking{ReadCloser: io.NopCloser(strings.NewReader(strings.Repeat(" ", size))), ctx: ctx, places: places}
		_, err := io.ReadAll(body)
		return body, err
	}
	first, err := read(t.Context(), 2*smallBody)
	require.NoError(t, err)
	_, err = read(left, smallBody)
	require.NoError(t, err)
	_, err = read(left, 2*smallBody)
	require.ErrorIs(t, err, context.Canceled)
	first.leave()
	require.Empty(t, places)
}
