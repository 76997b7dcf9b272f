package expr

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/spanieldb/spaniel/backend/event"
)

// cut makes a String that is no longer than a stored one, and ends where a character does.
func cut(s string) event.Value {
	if len(s) > event.MaxValueBytes {
		s = strings.ToValidUTF8(s[:event.MaxValueBytes], "")
	}
	return event.StringValue(s)
}

func concat(args []event.Value) event.Value {
	var joined strings.Builder
	for _, v := range args {
		if joined.WriteString(v.Text()); joined.Len() > event.MaxValueBytes {
			break
		}
	}
	return cut(joined.String())
}

func textTest(test func(s, part string) bool) *function {
	return &function{least: 2, most: 2, apply: func(args []event.Value) event.Value {
		return event.BoolValue(args[0].Kind() == event.String && args[1].Kind() == event.String && test(args[0].Str, args[1].Str))
	}}
}

func toLower(v event.Value) event.Value {
	if v.Kind() != event.String {
		return event.Value{}
	}
	return cut(strings.ToLower(v.Str))
}

var lengths = map[string]*function{
	"bytes": unary(func(v event.Value) event.Value { return event.IntValue(int64(len(v.Str))) }),
	"chars": unary(func(v event.Value) event.Value { return event.IntValue(int64(utf8.RuneCountInString(v.Str))) }),
}

func buildLength(args []*Expr) (*Expr, error) {
	length := lengths["bytes"]
	if len(args) == 2 {
		if length = lengths[args[1].literal.Str]; length == nil {
			return nil, &argumentError{1, `counts "bytes" or "chars"`}
		}
	}
	return newCall(length, args[0]), nil
}

// withPattern makes a function of a value and a literal regular expression, which is compiled once.
func withPattern(apply func(*regexp.Regexp, event.Value) event.Value) *function {
	return &function{least: 2, most: 2, build: func(args []*Expr) (*Expr, error) {
		if args[1].literal.Kind() != event.String {
			return nil, &argumentError{1, "needs a literal string for its pattern"}
		}
		pattern, steps, err := compilePattern(args[1].literal.Str)
		if err != nil {
			return nil, &argumentError{1, fmt.Sprintf("cannot use its pattern: %v", err)}
		}
		f := unary(func(v event.Value) event.Value { return apply(pattern, v) })
		f.extraTerms = steps
		return newCall(f, args[0]), nil
	}}
}

func compilePattern(text string) (_ *regexp.Regexp, steps int, _ error) {
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, 0, err
	}
	if steps = PatternSteps(tree); steps > MaxTerms {
		return nil, 0, fmt.Errorf("with its repeats written out, it %w", errTooLarge)
	}
	pattern, err := regexp.Compile(text)
	return pattern, steps, err
}

// PatternSteps is about the length of a pattern's program.
func PatternSteps(tree *syntax.Regexp) int {
	steps := 0
	for _, sub := range tree.Sub {
		steps += PatternSteps(sub)
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return len(tree.Rune)
	case syntax.OpRepeat:
		return 1 + steps*max(tree.Min, tree.Max, 1)
	}
	return 1 + steps
}

func regMatch(pattern *regexp.Regexp, v event.Value) event.Value {
	return event.BoolValue(v.Kind() == event.String && pattern.MatchString(v.Str))
}

func regValue(pattern *regexp.Regexp, v event.Value) event.Value {
	if v.Kind() != event.String {
		return event.Value{}
	}
	match := pattern.FindStringSubmatchIndex(v.Str)
	if match == nil {
		return event.Value{}
	}
	for group := match[2:]; len(group) > 0; group = group[2:] {
		if group[0] >= 0 {
			return event.StringValue(v.Str[group[0]:group[1]])
		}
	}
	return event.StringValue(v.Str[match[0]:match[1]])
}

func regCount(pattern *regexp.Regexp, v event.Value) event.Value {
	if v.Kind() != event.String {
		return event.IntValue(0)
	}
	// Finding each match may read all that follows it, and nothing can interrupt that.
	const maxWork = 1 << 28
	most := maxWork / (len(v.Str) + 1)
	if matches := len(pattern.FindAllStringIndex(v.Str, most+1)); matches <= most {
		return event.IntValue(int64(matches))
	}
	return event.Value{}
}
