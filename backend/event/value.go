// Package event defines the wide event: its values, how they compare and group, and its column names.
package event

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// Kind is the type of a value. Arrays and bytes are strings that hold JSON text and base64.
type Kind uint8

// The kinds. Their numbers are stored.
const (
	Null Kind = iota
	String
	Bool
	Int
	Float
)

// Role says where in OTLP a value came from, so that a trace can be rebuilt. Queries ignore it.
type Role uint8

// The roles. Their numbers are stored.
const (
	Builtin  Role = iota // a field of the span, event, link or log record
	Own                  // an attribute of the row, under its own key
	Scope                // an attribute of the scope, under its own key
	Resource             // an attribute of the resource, under its own key
	Derived              // made from something that is kept elsewhere in the row
)

// Tag is a kind and a role in one byte.
type Tag uint8

// NewTag joins a kind and a role.
func NewTag(kind Kind, role Role) Tag { return Tag(kind) | Tag(role)<<3 }

// Kind is the tag's kind.
func (t Tag) Kind() Kind { return Kind(t & 7) }

// Role is the tag's role.
func (t Tag) Role() Role { return Role(t >> 3) }

// Valid reports whether a stored tag is that of a value.
func (t Tag) Valid() bool { return t.Kind() != Null && t.Kind() <= Float && t.Role() <= Derived }

// Value is one cell of a row. The zero Value is null.
type Value struct {
	Str  string // of a String, or the digits of a wide integer
	Bits uint64 // of a Bool, Int or Float
	Tag  Tag
}

// StringValue makes a String.
func StringValue(s string) Value { return Value{Str: s, Tag: Tag(String)} }

// IntValue makes an Int.
func IntValue(i int64) Value { return Value{Bits: uint64(i), Tag: Tag(Int)} }

// FloatValue makes a Float. Negative zero becomes zero.
func FloatValue(f float64) Value {
	if f == 0 {
		f = 0
	}
	return Value{Bits: math.Float64bits(f), Tag: Tag(Float)}
}

// BoolValue makes a Bool.
func BoolValue(b bool) Value {
	if b {
		return Value{Bits: 1, Tag: Tag(Bool)}
	}
	return Value{Tag: Tag(Bool)}
}

// As gives the value another role.
func (v Value) As(role Role) Value {
	v.Tag = NewTag(v.Kind(), role)
	return v
}

// Kind is the value's type.
func (v Value) Kind() Kind { return v.Tag.Kind() }

// Int is the value of an Int.
func (v Value) Int() int64 { return int64(v.Bits) }

// Float is the value of a Float, or the float nearest to an Int.
func (v Value) Float() float64 {
	if v.Kind() == Int {
		return float64(v.Int())
	}
	return math.Float64frombits(v.Bits)
}

// IsFinite reports whether the value is an Int, or a Float other than NaN and the infinities.
func (v Value) IsFinite() bool {
	const exponent = 0x7ff << 52
	return v.Kind() == Int || v.Kind() == Float && v.Bits&exponent != exponent
}

// Text is the value's canonical text. Two values are one group if and only if their texts are equal.
func (v Value) Text() string {
	switch v.Kind() {
	case Bool:
		return strconv.FormatBool(v.Bits != 0)
	case Int, Float:
		if whole, ok := v.whole(); ok {
			return strconv.FormatInt(whole, 10)
		}
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	default:
		return v.Str
	}
}

// FromText is the inverse of Text.
func FromText(tag Tag, text string) Value {
	v := Value{Str: text}
	switch tag.Kind() {
	case Bool:
		v = BoolValue(text == "true")
	case Int:
		i, _ := strconv.ParseInt(text, 10, 64)
		v = IntValue(i)
	case Float:
		f, _ := strconv.ParseFloat(text, 64)
		v = FloatValue(f)
	}
	v.Tag = tag
	return v
}

// whole gives a number as an int64, if it is exactly one.
func (v Value) whole() (int64, bool) {
	if v.Kind() == Int {
		return v.Int(), true
	}
	f := v.Float()
	return int64(f), f >= -(1<<63) && f < 1<<63 && f == math.Trunc(f)
}

// Number gives the Int or Float that a value is or spells, and null for any other value.
// A string spells a number if it is a plain decimal: -?(0|[1-9][0-9]*)(\.[0-9]+)?
// One that spells an integer beyond an Int gives a wide integer: the nearest Float, which keeps the digits.
func (v Value) Number() Value {
	switch {
	case v.Kind() == Int || v.Kind() == Float:
		return v
	case v.Kind() != String || !isPlainDecimal(v.Str):
		return Value{}
	}
	if i, err := strconv.ParseInt(v.Str, 10, 64); err == nil {
		return IntValue(i)
	}
	f, err := strconv.ParseFloat(v.Str, 64)
	if err != nil {
		return Value{}
	}
	number := FloatValue(f)
	if !strings.Contains(v.Str, ".") {
		number.Str = v.Str
	}
	return number
}

// IsWide reports whether the value is a wide integer, as Number gives them. None is ever stored.
func (v Value) IsWide() bool { return v.Kind() == Float && v.Str != "" }

func isPlainDecimal(s string) bool {
	s = strings.TrimPrefix(s, "-")
	whole := leadingDigits(s)
	if whole == 0 || whole > 1 && s[0] == '0' {
		return false
	}
	rest := s[whole:]
	return rest == "" || len(rest) > 1 && rest[0] == '.' && leadingDigits(rest[1:]) == len(rest)-1
}

func leadingDigits(s string) (n int) {
	for n < len(s) && s[n]-'0' <= 9 {
		n++
	}
	return n
}

// Compare orders two values as filters do. It reports false for values that do not meet:
// null, a NaN beside a number, and a string that does not spell the other's number or boolean.
func Compare(a, b Value) (order int, ok bool) {
	switch {
	case a.Kind() == Null || b.Kind() == Null:
		return 0, false
	case a.Kind() == String && b.Kind() == String:
		return strings.Compare(a.Str, b.Str), true
	case a.Kind() == Bool || b.Kind() == Bool:
		x, y := a.Text(), b.Text()
		return strings.Compare(x, y), isBoolText(x) && isBoolText(y)
	}
	x, y := a.Number(), b.Number()
	if x.Kind() == Null || y.Kind() == Null || math.IsNaN(x.Float()) || math.IsNaN(y.Float()) {
		return 0, a.Text() == b.Text() // NaN and the infinities equal the strings that show them
	}
	return CompareNumbers(x, y), true
}

func isBoolText(s string) bool { return s == "true" || s == "false" }

// CompareNumbers orders two Ints or Floats exactly. NaN comes first. A wide integer equals the Float
// that is nearest to it, as any decimal does, since that is how a reply spells the Float.
func CompareNumbers(a, b Value) int {
	if order := cmp.Compare(a.Float(), b.Float()); order != 0 {
		return order
	}
	switch sign := cmp.Compare(a.Float(), 0); {
	case a.IsWide() && b.IsWide():
		return sign * cmp.Or(cmp.Compare(len(a.Str), len(b.Str)), strings.Compare(a.Str, b.Str))
	case a.Kind() == Float && b.Kind() == Float:
		return 0
	case a.IsWide():
		return sign
	case b.IsWide():
		return -sign
	}
	x, xFits := a.whole()
	y, yFits := b.whole()
	switch {
	case !xFits: // a is the float 2^63, to which the largest integers round
		return 1
	case !yFits:
		return -1
	}
	return cmp.Compare(x, y)
}

// Hash is equal for values of one group, and is the same in every process.
func (v Value) Hash() uint64 {
	number := v.Number()
	if !number.IsFinite() || v.Kind() == String && number.Text() != v.Str {
		return xxh3.HashString(v.Text())
	}
	if whole, ok := number.whole(); ok {
		return Mix(uint64(whole))
	}
	return Mix(^Mix(number.Bits))
}

// Mix spreads the bits of x. It is the SplitMix64 step, and is one to one.
func Mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
