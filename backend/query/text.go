package query

import (
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/expr"
)

// Limits of a regular expression. Matching takes up to a step for each byte of a text and each instruction.
const (
	MaxPatternBytes        = 4096
	MaxPatternInstructions = 2000
)

// parsePattern makes the condition that a column matches a regular expression.
func parsePattern(column string, negated bool, n node) *Condition {
	c, text := NewCondition(column, Matches, negated), n.required().text()
	if len(text) > MaxPatternBytes {
		n.fail(Invalid, "is longer than %d bytes", MaxPatternBytes)
	}
	if *n.fault != nil {
		return c
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err == nil && expr.PatternSteps(tree) > MaxPatternInstructions {
		n.fail(Invalid, "has more than %d parts once its repeats are written out", MaxPatternInstructions)
	} else if c.pattern, err = regexp.Compile(text); err != nil {
		n.fail(Invalid, "%v", err)
	}
	return c
}

// hasElement reports whether a text is a JSON array, of which an element equals the condition's value.
func (c *Condition) hasElement(text string) (found bool) {
	if !strings.HasPrefix(text, "[") {
		return false
	}
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return false
		} else if depth := decoder.StackDepth(); depth == 0 {
			return found && strings.TrimSpace(text[decoder.InputOffset():]) == ""
		} else if depth == 1 && !found {
			order, ok := event.Compare(elementOf(token), c.Values[0])
			found = ok && order == 0
		}
	}
}

// elementOf is null for all but strings, numbers and booleans.
func elementOf(token jsontext.Token) event.Value {
	switch token.Kind() {
	case '"':
		return event.StringValue(token.String())
	case 't', 'f':
		return event.BoolValue(token.Bool())
	case '0':
		number, _ := parseNumber(token.String())
		return number
	}
	return event.Value{}
}
