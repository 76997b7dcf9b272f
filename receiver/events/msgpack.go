package events

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tinylib/msgp/msgp"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spanieldb/spaniel/backend/encoding"
)

type msgpackReader struct {
	size int
	rest []byte
	// left has, for each object or array that was entered, how many members or items are to come.
	left  []uint32
	fault error
}

func newMsgpackReader(body []byte) *msgpackReader { return &msgpackReader{size: len(body), rest: body} }

// take reads the next value with one of msgp's functions.
func take[T any](r *msgpackReader, read func([]byte) (T, []byte, error)) T {
	value, rest, err := read(r.rest)
	if err != nil && r.fault == nil {
		r.fault = fmt.Errorf("%w, at offset %d", err, r.offset())
	}
	if r.rest = rest; r.fault != nil {
		r.rest = nil
	}
	return value
}

func (r *msgpackReader) peek() shape {
	switch msgp.NextType(r.rest) {
	case msgp.MapType:
		return objectShape
	case msgp.ArrayType:
		return arrayShape
	}
	return scalarShape
}

func (r *msgpackReader) enter() {
	if r.peek() == objectShape {
		r.left = append(r.left, take(r, msgp.ReadMapHeaderBytes))
	} else {
		r.left = append(r.left, take(r, msgp.ReadArrayHeaderBytes))
	}
}

func (r *msgpackReader) more() bool {
	last := len(r.left) - 1
	if r.left[last] == 0 || r.fault != nil {
		r.left = r.left[:last]
		return false
	}
	r.left[last]--
	return true
}

func (r *msgpackReader) scalar(into pcommon.Value) bool {
	switch msgp.NextType(r.rest) {
	case msgp.StrType:
		into.SetStr(encoding.AsString(take(r, msgp.ReadStringZC)))
	case msgp.BinType:
		into.SetEmptyBytes().FromRaw(take(r, msgp.ReadBytesZC))
	case msgp.BoolType:
		into.SetBool(take(r, msgp.ReadBoolBytes))
	case msgp.IntType:
		into.SetInt(take(r, msgp.ReadInt64Bytes))
	case msgp.UintType:
		if u := take(r, msgp.ReadUint64Bytes); u <= math.MaxInt64 {
			into.SetInt(int64(u))
		} else {
			into.SetStr(strconv.FormatUint(u, 10))
		}
	case msgp.Float64Type:
		into.SetDouble(take(r, msgp.ReadFloat64Bytes))
	case msgp.Float32Type: // by its shortest decimal, so that 0.1 stays 0.1 as it does in JSON
		setNumber(into, strconv.FormatFloat(float64(take(r, msgp.ReadFloat32Bytes)), 'g', -1, 32), false)
	case msgp.NilType:
		r.skip()
	default:
		when, rest, err := msgp.ReadTimeUTCBytes(r.rest) // NextType does not know a time that ends the body
		if err != nil {
			r.skip()
			return false
		}
		r.rest = rest
		into.SetStr(when.Format(time.RFC3339Nano))
	}
	return true
}

func (r *msgpackReader) text() string {
	if kind := msgp.NextType(r.rest); kind == msgp.StrType || kind == msgp.BinType {
		return encoding.AsString(take(r, msgp.ReadMapKeyZC))
	}
	value := pcommon.NewValueEmpty()
	if !r.scalar(value) {
		return "(not a scalar)"
	}
	return value.AsString()
}

func (r *msgpackReader) skip() {
	take(r, func(b []byte) (struct{}, []byte, error) {
		rest, err := msgp.Skip(b)
		return struct{}{}, rest, err
	})
}

func (r *msgpackReader) offset() int { return r.size - len(r.rest) }
func (r *msgpackReader) err() error  { return r.fault }
