package kafka

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"github.com/IBM/sarama"

	"github.com/spanieldb/spaniel/backend/log"
)

// committedRecords gives a fetch's records from an offset on, and the offset at which to fetch next.
// It passes over transaction markers, aborted transactions and what compaction has removed.
func committedRecords(block *sarama.FetchResponseBlock, from log.Offset) (records []record, end log.Offset, err error) {
	if len(block.RecordsSet) == 0 {
		return nil, max(from, endOfEmptyBatches(block)), nil
	}
	aborts := block.AbortedTransactions
	slices.SortFunc(aborts, func(a, b *sarama.AbortedTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	aborted := map[int64]bool{} // by producer
	end = from
	for _, set := range block.RecordsSet {
		batch := set.RecordBatch
		if batch == nil {
			return nil, from, errors.New("the topic has messages in the format of Kafka 0.10 or older")
		} else if batch.PartialTrailingRecord {
			return records, max(end, log.Offset(batch.FirstOffset)), nil
		}
		for ; len(aborts) > 0 && aborts[0].FirstOffset <= batch.LastOffset(); aborts = aborts[1:] {
			aborted[aborts[0].ProducerID] = true
		}
		if batch.Control {
			delete(aborted, batch.ProducerID)
		} else if !batch.IsTransactional || !aborted[batch.ProducerID] {
			for _, r := range batch.Records {
				if offset := log.Offset(batch.FirstOffset + r.OffsetDelta); offset >= from {
					records = append(records, record{value: r.Value, next: offset + 1})
				}
			}
		}
		end = max(end, log.Offset(batch.LastOffset()+1))
	}
	return records, end, nil
}

// endOfEmptyBatches is the offset after the batches that compaction has emptied, or 0. Sarama drops those and keeps
// their end in a private field. Guessing would not do: a broker may send nothing although records follow.
func endOfEmptyBatches(block *sarama.FetchResponseBlock) log.Offset {
	if next := reflect.Indirect(reflect.ValueOf(block).Elem().FieldByName("recordsNextOffset")); next.CanInt() {
		return log.Offset(next.Int())
	}
	return 0
}
