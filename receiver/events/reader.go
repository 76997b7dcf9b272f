package events

import (
	"errors"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// shape is what a reader's next value is.
type shape uint8

const (
	scalarShape shape = iota
	objectShape
	arrayShape
)

// reader walks through a body of JSON or msgpack. After a syntax error it gives only zeros, so a caller checks once.
// Its strings may share the body's memory.
type reader interface {
	peek() shape
	// enter steps into an object or an array.
	enter()
	// more reports whether what was entered has another member or item. If not, it steps out.
	more() bool
	// scalar reads a value that is neither an object nor an array. It reports false for a type that has no meaning here.
	scalar(into pcommon.Value) bool
	// text spells a scalar, such as a key, with all its digits. Null is "".
	text() string
	skip()
	offset() int
	// err gives the syntax error so far.
	err() error
}

var errTrailing = errors.New("there is more after the first value")

// setNumber keeps a number that is beyond an int64 or a float64 as its digits, which queries read as a number.
func setNumber(into pcommon.Value, literal string, whole bool) {
	if whole {
		if i, err := strconv.ParseInt(literal, 10, 64); err == nil {
			into.SetInt(i)
			return
		}
	} else if f, err := strconv.ParseFloat(literal, 64); err == nil {
		into.SetDouble(f)
		return
	}
	into.SetStr(literal)
}
