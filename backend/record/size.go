package record

import (
	"math/bits"

	"github.com/spanieldb/spaniel/backend/event"
)

// Overhead bounds what a record takes beyond the Size of its rows and the name of their dataset.
const Overhead = 64

// referenceBytes bounds what it takes to refer to a field. With that, a field takes six bytes or more. So a record
// of up to 48 MiB has at most 2^23, which leaves a bit of each reference for the headers of their lists.
const referenceBytes = 3

// Bound is quick, and at least what a row or an origin with these fields adds to any record.
func Bound(batch *event.Batch, fields []event.Field) int {
	const perRow, perField = 40, 24
	size := perRow + perField*len(fields)
	for i := range fields {
		size += len(batch.Names[fields[i].Name]) + len(fields[i].Str)
	}
	return size
}

// Size is what the batch's rows, and an origin with the shared fields, take at most in a record of their own:
// when no field repeats, and nothing compresses.
func Size(batch *event.Batch, shared []event.Field) int {
	numbers := map[uint32]int{}
	sizeOf := func(fields []event.Field) int {
		size := countBytes(len(fields))
		for i := range fields {
			f := &fields[i]
			number, known := numbers[f.Name]
			if !known {
				number = len(numbers)
				numbers[f.Name] = number
				size += textBytes(batch.Names[f.Name])
			}
			size += referenceBytes + countBytes(number) + 1 + valueBytes(f.Value)
		}
		return size
	}
	const classAndOrigin = 2
	size, lastTime := sizeOf(shared), uint64(0)
	for i := range batch.Rows {
		row := &batch.Rows[i]
		size += classAndOrigin + varintBytes(int64(row.Time-lastTime)) + sizeOf(row.Fields)
		if lastTime = row.Time; row.Class != event.Annotation { // which may get its fingerprint later
			size += len(row.Fingerprint)
		}
	}
	return size
}

func valueBytes(v event.Value) int {
	switch v.Kind() {
	case event.String:
		return textBytes(v.Str)
	case event.Float:
		return 8
	}
	return varintBytes(v.Int())
}

func uvarintBytes(n uint64) int { return (bits.Len64(n|1) + 6) / 7 }
func varintBytes(n int64) int   { return uvarintBytes(uint64(n<<1 ^ n>>63)) }
func countBytes(n int) int      { return uvarintBytes(uint64(n)) }
func textBytes(text string) int { return countBytes(len(text)) + len(text) }
