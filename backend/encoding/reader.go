// Package encoding holds the byte-level codecs that records, segments and checkpoints are made of.
// Encoders append to the caller's buffer. Decoders distrust their input and never panic on it.
package encoding

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"unsafe"
)

var (
	// ErrCorrupt marks stored bytes that fail their checksum or make no sense.
	ErrCorrupt = errors.New("damaged data")
	// ErrVersion marks stored bytes of a format that this release does not know.
	ErrVersion = errors.New("unknown format version")
)

// Reader decodes a buffer from the front. After a failure it gives zeros, so callers check Err once.
type Reader struct {
	rest []byte
	err  error
	// Unless picks is nil, a packed list has count values, and only those at these positions are read.
	picks []uint32
	count int
}

// NewReader reads b. Slices and strings that it returns share b's memory.
func NewReader(b []byte) *Reader { return &Reader{rest: b} }

// Err is the first failure.
func (r *Reader) Err() error { return r.err }

// Len is the number of bytes left.
func (r *Reader) Len() int { return len(r.rest) }

// Fail records that what was read makes no sense.
func (r *Reader) Fail(what string) {
	if r.err == nil {
		r.err = fmt.Errorf("%w: %s", ErrCorrupt, what)
	}
	r.rest = nil
}

// Bytes reads n bytes. It gives nil if there are fewer.
func (r *Reader) Bytes(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.Fail("unexpected end")
		return nil
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Bytes(1); b != nil {
		return b[0]
	}
	return 0
}

// Uint64 reads eight bytes, little-endian.
func (r *Reader) Uint64() uint64 {
	if b := r.Bytes(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Float reads what AppendFloat wrote.
func (r *Reader) Float() float64 { return math.Float64frombits(bits.ReverseBytes64(r.Uvarint())) }

// Uvarint reads an unsigned varint.
func (r *Reader) Uvarint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.Fail("bad varint")
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Varint reads a zigzag varint.
func (r *Reader) Varint() int64 {
	u := r.Uvarint()
	return int64(u>>1) ^ -int64(u&1)
}

// AtMost reads an unsigned varint that may not exceed limit.
func (r *Reader) AtMost(limit int) int {
	if b := r.rest; len(b) > 1 && b[0] < 0x80 && int(b[0]) <= limit {
		r.rest = b[1:]
		return int(b[0])
	}
	v := r.Uvarint()
	if limit < 0 || v > uint64(limit) {
		r.Fail("a count or index is out of range")
		return 0
	}
	return int(v)
}

// Count reads the length of a list whose items each take a byte or more.
func (r *Reader) Count() int { return r.AtMost(len(r.rest)) }

// Text reads what AppendText wrote. The buffer must not change while the string is in use.
func (r *Reader) Text() string { return AsString(r.Bytes(r.Count())) }

// AppendText appends a string after its length.
func AppendText(dst []byte, s string) []byte { return append(AppendCount(dst, len(s)), s...) }

// AppendCount appends a number that is not negative.
func AppendCount(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// AppendFloat appends a float's bytes in reverse as a varint, which is short for zero and for small whole numbers.
func AppendFloat(dst []byte, f float64) []byte {
	return binary.AppendUvarint(dst, bits.ReverseBytes64(math.Float64bits(f)))
}

// AsString views bytes as a string without copying. They must not change while the string is in use.
func AsString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// AsBytes views a string as bytes without copying. They must not be changed.
func AsBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// Resize gives a slice of length n, in s's memory if it fits. The contents are arbitrary.
func Resize[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, max(n, 2*cap(s)))
	}
	return s[:n]
}
