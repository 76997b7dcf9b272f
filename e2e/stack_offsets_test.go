//go:build stack

package e2e

import (
	"regexp"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/internal/stack"
)

func testCommittedOffsets(t *testing.T, servers *stack.Stack) {
	s := deploy(t, servers, nil)
	// The columns are group, topic, partition, committed offset, end offset and lag.
	rows := regexp.MustCompile(`(?m)^` + s.name + ` +` + s.name + ` +\d+ +(\d+) +\d+ +(\d+) `)
	requireOffsets := func(committed, lag string) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			table, err := servers.Kafka.DescribeGroup(t.Context(), s.name)
			require.NoError(c, err)
			partitions := rows.FindAllStringSubmatch(table, -1)
			require.Len(c, partitions, stack.Partitions, table)
			for _, partition := range partitions {
				assert.Equal(c, []string{committed, lag}, partition[1:], table)
			}
		}, patience, pause)
	}
	// Each batch has traces for every partition, and so gives each one record.
	s.gateway.send(numberedBatch(0))
	s.gateway.send(numberedBatch(1))
	s.node.flush()
	requireOffsets("2", "0")

	s.gateway.send(numberedBatch(2))
	s.node.awaitFresh()
	requireOffsets("2", "1") // what is only in the head is not committed
	s.node.flush()
	requireOffsets("3", "0")
}

// trimToCommitted deletes from Kafka the records that the node says it no longer needs, and gives how many have gone in all.
func (s *site) trimToCommitted() (records int64) {
	admin, err := sarama.NewClusterAdmin([]string{s.servers.Kafka.Address()}, sarama.NewConfig())
	require.NoError(s.t, err)
	defer func() { assert.NoError(s.t, admin.Close()) }()
	group, err := admin.ListConsumerGroupOffsets(s.name, nil)
	require.NoError(s.t, err)
	committed := map[int32]int64{}
	for partition, block := range group.Blocks[s.name] {
		committed[partition], records = block.Offset, records+block.Offset
	}
	require.NoError(s.t, admin.DeleteRecords(s.name, committed))
	return records
}
