package query

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/spanieldb/spaniel/backend/event"
)

// ErrUnparseable marks a specification that is not a JSON object.
var ErrUnparseable = errors.New("the body is not a JSON object")

// Codes of a FieldError, as in Honeycomb's API.
const (
	Missing       = "missing"
	Invalid       = "invalid"
	IncorrectType = "incorrect_type"
)

// FieldError says what is wrong with one field of a request.
type FieldError struct {
	Field       string `json:"field"`
	Code        string `json:"code"`
	Description string `json:"description"`
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Description }

// node is a JSON value with its path. Its accessors record the first fault and then give zeros,
// so that a parser checks once. Null counts as absent.
type node struct {
	value any
	path  string
	fault *error
}

// parseJSON reads an object.
func parseJSON(body []byte) (node, error) {
	root, err := parseValue(body)
	if _, ok := root.value.(map[string]any); err == nil && !ok {
		return root, ErrUnparseable
	}
	return root, err
}

func parseValue(body []byte) (node, error) {
	root := node{fault: new(error)}
	// encoding/json alone would let a repeated field hide the first, and would change text that is not UTF-8.
	if err := new(jsontext.Value(bytes.Clone(body))).Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false)); err != nil {
		return root, fmt.Errorf("%w: %w", ErrUnparseable, err)
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&root.value); err != nil {
		return root, fmt.Errorf("%w: %w", ErrUnparseable, err)
	}
	return root, nil
}

func (n node) fail(code, format string, args ...any) {
	if *n.fault == nil {
		*n.fault = &FieldError{Field: n.path, Code: code, Description: fmt.Sprintf(format, args...)}
	}
}

func (n node) present() bool { return n.value != nil }

func (n node) required() node {
	if !n.present() {
		n.fail(Missing, "is required")
	}
	return n
}

func as[T any](n node, what string) T {
	v, ok := n.value.(T)
	if !ok && n.present() {
		n.fail(IncorrectType, "must be %s", what)
	}
	return v
}

// only refuses an object that has any other field.
func (n node) only(known ...string) node {
	for _, name := range slices.Sorted(maps.Keys(as[map[string]any](n.required(), "an object"))) {
		if !slices.Contains(known, name) {
			n.field(name).fail(Invalid, "is not a known field; those are %s", strings.Join(known, ", "))
		}
	}
	return n
}

func (n node) field(name string) node {
	object, _ := n.value.(map[string]any)
	return node{object[name], strings.TrimPrefix(n.path+"."+name, "."), n.fault}
}

func (n node) items(most int) (items []node) {
	list := as[[]any](n, "an array")
	if len(list) > most {
		n.fail(Invalid, "has %d items; the most is %d", len(list), most)
		return nil
	}
	for i, item := range list {
		items = append(items, node{item, n.path + "[" + strconv.Itoa(i) + "]", n.fault})
	}
	return items
}

func (n node) text() string { return as[string](n, "a string") }

// column reads a column's name, which is required.
func (n node) column() string {
	name := n.required().text()
	if name == "" {
		n.fail(Missing, "must name a column")
	}
	return name
}

// oneOf looks a string up among choices, and reads an absent one as "".
func oneOf[T any](n node, choices map[string]T) T {
	choice, ok := choices[n.text()]
	if !ok {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(choices)), func(name string) bool { return name == "" })
		n.required().fail(Invalid, "%q is not one of %s", n.value, strings.Join(names, ", "))
	}
	return choice
}

// integer reads a whole number within bounds, or gives otherwise if it is absent.
func (n node) integer(least, most, otherwise int64, unit string) int64 {
	if !n.present() {
		return otherwise
	}
	f, err := as[json.Number](n, "a number").Float64()
	if err != nil || f != math.Trunc(f) || f < float64(least) || f > float64(most) {
		n.fail(Invalid, "must be a whole number of %s from %d to %d", unit, least, most)
		return otherwise
	}
	return int64(f)
}

func (n node) scalar() event.Value {
	switch v := n.required().value.(type) {
	case string:
		return event.StringValue(v)
	case bool:
		return event.BoolValue(v)
	case json.Number:
		number, err := parseNumber(v.String())
		if err != nil {
			n.fail(Invalid, "is too large a number")
		}
		return number
	}
	n.fail(IncorrectType, "must be a string, a number or a boolean")
	return event.StringValue("")
}

// parseNumber reads a JSON number, and keeps an integer exact.
func parseNumber(text string) (event.Value, error) {
	if number := event.StringValue(text).Number(); number.Kind() != event.Null {
		return number, nil
	}
	f, err := strconv.ParseFloat(text, 64)
	return event.FloatValue(f), err
}
