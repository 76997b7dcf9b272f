package kafka

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spanieldb/spaniel/backend/log"
)

// onlyBreak catches up, and checks that there was one break, to an offset of the topic as it is now.
func (c *cluster) onlyBreak(f *follower, to log.Offset) *log.Break {
	c.t.Helper()
	f.catchUp()
	require.Len(c.t, f.breaks, 1)
	assert.Equal(c.t, c.at(to), log.Position{Log: f.breaks[0].To.Log, Offset: f.breaks[0].To.Offset})
	return f.breaks[0]
}

func TestFirstContactStartsAtTheOldestOffsetWithNoLoss(t *testing.T) {
	c := newCluster(t, 1)
	c.write("a", "b", "c")
	require.NoError(t, c.DeleteRecords(topicName, 0, 1))
	f := c.follow(0, log.Position{Offset: 700}) // as the embedded log leaves it
	f.readUntil(func() bool { return len(f.values) == 2 })
	assert.Empty(t, c.onlyBreak(f, 1).Loss)
	assert.Equal(t, []string{"b", "c"}, f.values)
}

func TestARecreatedTopicIsReadFromItsStart(t *testing.T) {
	for name, values := range map[string][]string{"empty": nil, "shorter": {"x"}, "as long": {"x", "y"}, "longer": {"x", "y", "z"}} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 1, oneBroker)
			c.write("a", "b")
			// With no poll to tell it, the reader has to notice by itself.
			old, unaware := c.at(0), c.options
			unaware.MetadataInterval = time.Hour
			f := follow(t, openTopic(t, unaware), 0, old)
			f.catchUp()
			arrived, release := c.hold(kmsg.Fetch)
			<-arrived
			c.recreate()
			c.write(values...)
			replaced := time.Now()
			release()

			broken := c.onlyBreak(f, 0)
			assert.Equal(t, append([]string{"a", "b"}, values...), f.values)
			assert.Equal(t, map[string]log.Offset{old.Log: 2}, broken.To.Earlier)
			assert.Contains(t, broken.Loss, "was replaced")
			assert.True(t, broken.Until.After(replaced))
		})
	}
}

func TestABreakComesAfterTheRecordsBeforeIt(t *testing.T) {
	c := newCluster(t, 1)
	c.write("a", "b")
	f := c.follow(0, c.at(0))
	require.Eventually(t, func() bool { return f.Behind(0) == 2 }, patience, tick)
	_, news := f.End()
	c.recreate()
	c.write("x")
	<-news
	require.NoError(t, f.Read(0, 0, nil))
	assert.Equal(t, []string{"a", "b", "x"}, f.catchUp())
}

func TestGoingBackToATopicRepeatsNothing(t *testing.T) {
	c := newCluster(t, 1)
	c.write("a", "b", "c")
	f := c.follow(0, log.Position{Log: "other", Offset: 9, Earlier: map[string]log.Offset{c.at(0).Log: 2}})
	assert.Equal(t, map[string]log.Offset{"other": 9}, c.onlyBreak(f, 2).To.Earlier)
	assert.Equal(t, []string{"c"}, f.values)
}

func TestAPartitionThatTheNewTopicLacksIsEmpty(t *testing.T) {
	c := newCluster(t, 2)
	from := c.at(5)
	c.recreate()
	assert.Contains(t, c.onlyBreak(c.follow(1, from), 0).Loss, "from offset 5 on")
}

func TestDeletedOffsetsAreALossUntilTheFirstSurvivor(t *testing.T) {
	c := newCluster(t, 1)
	c.write("a", "b", "c")
	before := time.Now()
	c.write("d")
	after := time.Now().Add(time.Millisecond)
	time.Sleep(2 * time.Millisecond)
	require.NoError(t, c.DeleteRecords(topicName, 0, 3))

	from := c.at(1)
	from.Earlier = map[string]log.Offset{"other": 9}
	f := c.follow(0, from)
	broken := c.onlyBreak(f, 3)
	assert.Contains(t, broken.Loss, "offsets 1 to 2 ")
	assert.WithinRange(t, broken.Until, before, after)
	assert.Equal(t, from.Earlier, broken.To.Earlier)
	assert.Equal(t, []string{"d"}, f.values)
}

func TestRetentionThatLeavesNothingIsALossUntilNow(t *testing.T) {
	c := newCluster(t, 0)
	require.NoError(t, c.CreateTopic(topicName, 1, map[string]string{"retention.ms": "1"}))
	c.write("a", "b")
	time.Sleep(5 * time.Millisecond)
	c.ApplyRetention()
	expired := time.Now()
	broken := c.onlyBreak(c.follow(0, c.at(0)), 2)
	assert.Contains(t, broken.Loss, "offsets 0 to 1 ")
	assert.WithinRange(t, broken.Until, expired, time.Now())
}

func TestATruncatedLogIsALoss(t *testing.T) {
	c := newCluster(t, 1)
	c.write("a", "b")
	f := c.follow(0, c.at(5))
	assert.Contains(t, c.onlyBreak(f, 2).Loss, "read to offset 5 and now ends at 2")
	c.write("c")
	assert.Equal(t, []string{"c"}, f.catchUp())
}

func TestAnOffsetOutOfRangeIsNoBreakUnlessTheLeaderConfirmsIt(t *testing.T) {
	c := newCluster(t, 1)
	c.write("a", "b")
	c.fail(kmsg.Fetch, kerr.OffsetOutOfRange, 2)
	c.fail(kmsg.ListOffsets, kerr.OffsetNotAvailable, 1)
	f := c.follow(0, c.at(1))
	assert.Equal(t, []string{"b"}, f.catchUp())
	assert.Empty(t, f.breaks)
}
