// Package log is the contract of the write-ahead log: partitions of records in a fixed order.
package log

import "context"

// Offset is a record's place in its partition.
type Offset int64

// Writer is what the exporter needs of a log. It is safe for concurrent use.
type Writer interface {
	Partitions() int
	MaxRecordBytes() int
	// Append returns nil once the records would survive a power loss. After an error they may still
	// be stored, and the caller may send them again. It keeps no reference to them.
	Append(ctx context.Context, partition int, records [][]byte) error
}

// Reader is what the backend needs of one partition.
type Reader interface {
	// End gives the offset after the last durable record, and a channel that closes when it has moved.
	End() (Offset, <-chan struct{})
	// Read passes use the records from from up to to, with the offset that follows each.
	// A record is valid only during the call. One goroutine reads at a time.
	Read(from, to Offset, use func(record []byte, next Offset) error) error
	// Release says that the records before an offset will never be read again.
	Release(before Offset) error
}
