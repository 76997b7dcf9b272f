package ingest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheQueueAgreesWithAListAsItGrowsAndItsNumbersWrap(t *testing.T) {
	random, q := rand.New(rand.NewPCG(1, 2)), newSpanQueue(0)
	q.oldest, q.next = math.MaxUint32-100, math.MaxUint32-100
	var list []mark
	for step := range 40_000 {
		span := mark{0: byte(random.IntN(200)), 9: byte(random.IntN(4))} // four of them share each hash
		known := slices.Contains(list, span)
		require.Equal(t, !known, q.push(&span), "step %d", step)
		if !known {
			list = append(list, span)
		}
		for len(list) > step/80+random.IntN(4) {
			require.Equal(t, list[0], *q.at(q.oldest))
			q.pop()
			list = list[1:]
		}
		require.Len(t, list, q.len())
	}
}
