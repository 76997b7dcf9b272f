package query

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/pattern"
)

// Test is what a condition asks of a value.
type Test uint8

// The tests.
const (
	Exists Test = iota
	Equal       // to one of the values
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	StartsWith
	EndsWith
	Contains
	Matches // a regular expression
	Has     // an element of an array
)

// Condition tests one column.
type Condition struct {
	Column string
	Test   Test
	// Negated keeps the rows that fail the test, and so also those that lack the column.
	Negated bool
	Values  []event.Value

	// Of Equal. Many strings or wide integers can share an equalityKey, so they are found by their own text,
	// and candidates has one value of each sort.
	texts      map[string]bool
	candidates map[string][]event.Value // by equalityKey

	pattern *regexp.Regexp // of Matches
}

// NewCondition makes a condition. Exists takes no value, Equal any number, and the others one.
func NewCondition(column string, test Test, negated bool, values ...event.Value) *Condition {
	c := &Condition{Column: column, Test: test, Negated: negated, Values: values}
	switch test {
	case Equal:
		c.texts, c.candidates = map[string]bool{}, make(map[string][]event.Value, len(values))
		for _, v := range values {
			c.addCandidate(v)
		}
	case StartsWith, EndsWith, Contains:
		c.Values = []event.Value{event.StringValue(values[0].Text())}
	}
	return c
}

func (c *Condition) addCandidate(v event.Value) {
	if v.Kind() == event.String || v.IsWide() {
		c.texts[v.Str] = true
	}
	sameSort := func(other event.Value) bool {
		return other.Kind() == v.Kind() && other.Number().IsWide() == v.Number().IsWide()
	}
	if key := equalityKey(v); !slices.ContainsFunc(c.candidates[key], sameSort) {
		c.candidates[key] = append(c.candidates[key], v)
	}
}

// equalityKey is the same for any two values that compare equal.
func equalityKey(v event.Value) string {
	if number := v.Number(); number.Kind() != event.Null {
		return number.Text()
	}
	return v.Text()
}

// Keeps reports whether a row with this value passes the condition.
func (c *Condition) Keeps(v event.Value) bool { return c.Passes(v) != c.Negated }

// Passes reports whether a value passes the test, before any negation. Null passes none.
func (c *Condition) Passes(v event.Value) bool {
	if v.Kind() == event.Null {
		return false
	}
	switch c.Test {
	case Exists:
		return true
	case Equal:
		if v.Kind() == event.String && c.texts[v.Str] {
			return true
		}
		return slices.ContainsFunc(c.candidates[equalityKey(v)], func(candidate event.Value) bool {
			order, ok := event.Compare(v, candidate)
			return ok && order == 0
		})
	case StartsWith, EndsWith, Contains, Matches, Has:
		return c.PassesText(v.Text())
	}
	order, ok := event.Compare(v, c.Values[0])
	return ok && c.Test.Accepts(order)
}

// OnText reports whether the test looks only at a value's text.
func (t Test) OnText() bool { return t >= StartsWith }

// PassesText is Passes for a test that is OnText.
func (c *Condition) PassesText(text string) bool {
	switch c.Test {
	case StartsWith:
		return strings.HasPrefix(text, c.Values[0].Str)
	case EndsWith:
		return strings.HasSuffix(text, c.Values[0].Str)
	case Matches:
		return c.pattern.MatchString(text)
	case Has:
		return c.hasElement(text)
	default:
		return strings.Contains(text, c.Values[0].Str)
	}
}

// TextTest gives PassesText for one goroutine that has many texts to test.
func (c *Condition) TextTest() func(text string) bool {
	if c.Test == Matches {
		return pattern.NewMatcher(c.pattern).Matches
	}
	return c.PassesText
}

// Accepts reports whether a comparing test passes a value that is in this order to the condition's value.
func (t Test) Accepts(order int) bool {
	switch {
	case order < 0:
		return t == Less || t == LessOrEqual
	case order > 0:
		return t == Greater || t == GreaterOrEqual
	}
	return t == Equal || t == LessOrEqual || t == GreaterOrEqual
}
