package querytest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/node"
)

// Each query is asked again and again, as a dashboard would, while its time range moves and segments come and go.
func TestRefreshedRepliesMatchTheEvaluator(t *testing.T) {
	const panels, refreshes = 12, 10
	reached := reach{}
	for seed := *firstSeed; seed < *firstSeed+*rounds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := newRound(t, seed)
			r.reach, r.items = reached, min(r.items, 600)
			r.server.Restart(func(o *node.Options) { o.Store.SegmentRows = pick(r.dice, 1, 1, r.items/4) })
			for range pick(r.dice, 3, 50) {
				r.send(1 + r.items/50)
			}
			ask := r.asker()
			var dashboard []*request
			for range panels {
				dashboard = append(dashboard, ask.request())
			}
			for range refreshes {
				for _, q := range dashboard {
					r.checkQuery(q)
					q.move(r.dice, r.seconds)
				}
				if r.send(1 + r.items/refreshes); r.oneIn(3) {
					r.server.Flush()
				}
			}
		})
	}
	if *rounds >= largeEvery {
		require.Positive(t, reached[[2]string{"query", "cache"}])
	}
}

// move shifts a fixed time range, and may put all ordinary rows in it.
func (q *request) move(d dice, seconds int64) {
	start, end := q.times(Epoch)
	by := pick(d, 0, 1, -1, seconds/7, -seconds/7, Epoch-1-start)
	if q.StartTime == nil && q.EndTime == 0 || start+by < 0 {
		return
	}
	q.StartTime, q.EndTime, q.TimeRange = new(start+by), end+by, 0
}
