package head_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/head"
	"github.com/spanieldb/spaniel/internal/alloctest"
)

func TestDatasetsWithColumnsOfTheirOwnTakeMemoryInProportion(t *testing.T) {
	const datasets, keys = 2000, 20
	batch := &event.Batch{}
	for d := range datasets {
		batch.Origins = append(batch.Origins, event.Origin{Dataset: fmt.Sprintf("%04d", d)})
		rows := []event.Row{{Origin: uint32(d)}, {Origin: uint32(d)}}
		for key := range keys {
			for i := range rows {
				rows[i].Fields = append(rows[i].Fields, event.Field{Name: uint32(len(batch.Names)), Value: event.IntValue(int64(d + i))})
			}
			batch.Names = append(batch.Names, fmt.Sprint(d, ".", key))
		}
		batch.Rows = append(batch.Rows, rows...)
	}
	h := head.New(column.MaxBlockRows)
	assert.Less(t, alloctest.MiB(func() { h.Add(batch, 0) }), 50.0)

	c, err := h.Snapshot().Column("1999.19")
	require.NoError(t, err)
	var v column.Vector
	require.NoError(t, c.Read(1999, &v))
	assert.Equal(t, []uint64{1999, 2000}, v.Bits)
}

func TestOnlyCommonNamesGetBlocksOfTheirOwn(t *testing.T) {
	const rareNames, rowsOfEach = 2000, 50
	h := head.New(column.MaxBlockRows)
	for range rowsOfEach {
		batch := &event.Batch{Names: []string{event.Name}, Origins: []event.Origin{{}}}
		for i := range rareNames {
			for _, name := range []string{fmt.Sprint("rare ", i), "common"} {
				batch.Rows = append(batch.Rows, event.Row{Fields: []event.Field{{Value: event.StringValue(name)}}})
			}
		}
		h.Add(batch, 0)
	}
	rows := h.Snapshot()
	names, err := rows.Column(event.Name)
	require.NoError(t, err)
	apart := 0
	for _, part := range names.Parts {
		if part.Form == column.Constant {
			apart += rows.Blocks()[part.Block].Rows
		}
	}
	assert.InDelta(t, rareNames*rowsOfEach, apart, 100)
	assert.Less(t, len(rows.Blocks()), 30)
}
