package otlp

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/record"
)

// Emit takes a span with its events and links, or one log record, as the rows of batch. They are
// valid only during the call. Within one request it is always the same batch, whose names and origins grow.
type Emit func(batch *event.Batch, traceID string)

// Stats counts what had to be changed.
type Stats struct {
	// InvalidUTF8 counts the strings in which bytes were replaced.
	InvalidUTF8 int
	// Truncated counts the rows that got meta.truncated.
	Truncated int
}

// Flattener turns requests into rows. It is not safe for concurrent use, and is faster when it is reused.
type Flattener struct {
	maxBytes int
	batch    event.Batch
	names    nameTable
	origin   origin
	row      rowBuilder
	limits   limits
	stats    Stats
	// The memory of the rows being built.
	fields []event.Field
	text   []byte
}

// limits is what rows are being trimmed to.
type limits struct{ valueBytes, fields, annotations int }

// minValueBytes is the least to which a value is trimmed. Past that, events, links and fields are dropped.
const minValueBytes = 256

// NewFlattener makes a Flattener whose every Emit, with its origin and dataset, is at most maxBytes by record.Size.
// maxBytes must be at least 64 KiB.
func NewFlattener(maxBytes int) *Flattener {
	return &Flattener{maxBytes: maxBytes, names: newNameTable()}
}

func (f *Flattener) beginRequest() {
	const maxKeptNames = 4096
	if len(f.names.list) > maxKeptNames {
		f.names = newNameTable()
	}
	clear(f.batch.Origins)
	f.batch.Origins, f.stats = f.batch.Origins[:0], Stats{}
}

// fit runs build, which adds rows to the batch, under ever tighter limits until they take at most budget bytes
// with their origin. It cuts the largest values first, to one length.
func (f *Flattener) fit(budget, maxFields int, build func()) {
	f.limits = limits{valueBytes: event.MaxValueBytes, fields: maxFields, annotations: math.MaxInt}
	for stats := f.stats; ; f.stats = stats {
		f.batch.Rows, f.fields, f.text = f.batch.Rows[:0], f.fields[:0], f.text[:0]
		build()
		f.batch.Names = f.names.list
		size := f.origin.bound
		for i := range f.batch.Rows {
			size += record.Bound(&f.batch, f.batch.Rows[i].Fields)
		}
		if size > budget {
			size = record.Size(&f.batch, f.origin.fields)
		}
		if size <= budget {
			return
		}
		fitting := sort.Search(f.limits.valueBytes, func(length int) bool { return size-f.bytesBeyond(length) > budget }) - 1
		switch annotations := len(f.batch.Rows) - 1; {
		case fitting >= minValueBytes && f.limits.valueBytes > minValueBytes:
			// Naming the cut values takes room too, so each try cuts a little more than it seems to need.
			f.limits.valueBytes = max(fitting-fitting/32, minValueBytes)
		case annotations > 0:
			shared := record.Size(&event.Batch{Names: f.batch.Names}, f.origin.fields)
			share := float64(budget-shared) / float64(size-shared-f.bytesBeyond(minValueBytes))
			f.limits.annotations = min(annotations-1, int(0.97*share*float64(annotations)))
		case f.limits.valueBytes > minValueBytes:
			f.limits.valueBytes = minValueBytes
		case f.limits.fields == 0: // only built-ins are left
			return
		default:
			f.limits.fields /= 2
		}
	}
}

// bytesBeyond is how many bytes cutting every value to a length would save.
func (f *Flattener) bytesBeyond(length int) (bytes int) {
	for i := range f.fields {
		bytes += max(len(f.fields[i].Str)-length, 0)
	}
	return bytes
}

// hexID spells an id, or gives "" if it is all zeros.
func (f *Flattener) hexID(id []byte) string {
	if binary.LittleEndian.Uint64(id)|binary.LittleEndian.Uint64(id[len(id)-8:]) == 0 {
		return ""
	}
	start := len(f.text)
	f.text = hex.AppendEncode(f.text, id)
	return encoding.AsString(f.text[start:])
}

// hashFields does not depend on the order of the fields.
func (f *Flattener) hashFields(fields []event.Field) (sum uint64) {
	for i := range fields {
		field := &fields[i]
		sum += event.Mix(f.names.states[field.Name].hash*(2*uint64(field.Tag)+1) ^ record.Digest(&field.Value))
	}
	return sum
}

// fingerprint covers the batch's rows and their origin.
func (f *Flattener) fingerprint(traceID, spanID string) (sum event.Fingerprint) {
	content := f.origin.hash
	for i := range f.batch.Rows {
		content = event.Mix(event.Mix(content^f.batch.Rows[i].Time) ^ f.hashFields(f.batch.Rows[i].Fields))
	}
	binary.LittleEndian.PutUint64(sum[:], content)
	binary.LittleEndian.PutUint32(sum[8:], uint32(xxh3.HashStringSeed(spanID, xxh3.HashString(traceID))))
	return sum
}
