package event

// Limits of one row.
const (
	MaxValueBytes = 256 << 10
	MaxFields     = 2000
)

// Field is one named value. Name indexes the name table of the batch that holds the row.
type Field struct {
	Value
	Name uint32
}

// Class says what a row stands for.
type Class uint8

// The classes. Their numbers are stored.
const (
	Loose      Class = iota // a log record, or any event that is not part of a span
	Span                    // a span, which its events and links follow in the batch
	Annotation              // an event or link of a span
)

// Origin is what the rows of one resource and scope have in common.
type Origin struct {
	Dataset string
	Fields  []Field
}

// Row is one wide event. Its own fields hide those of its origin that have the same name.
type Row struct {
	Time   uint64 // nanoseconds since the epoch
	Fields []Field
	Origin uint32 // indexes Batch.Origins
	Class  Class
	// Fingerprint covers the ids and content of a span, its events and its links.
	// It is zero on a row that is never dropped as a duplicate.
	Fingerprint Fingerprint
}

// Fingerprint has 96 bits. The duplicate window keeps 80, so that among 2M spans a false match is as likely as 1 in 2^59.
type Fingerprint [12]byte

// Batch is rows with the tables that they refer to.
type Batch struct {
	Names   []string
	Origins []Origin
	Rows    []Row
}
