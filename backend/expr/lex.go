package expr

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spanieldb/spaniel/backend/event"
)

// SyntaxError says where an expression is wrong. Lines and columns count characters from 1.
type SyntaxError struct {
	Line, Column int
	Problem      string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Problem)
}

// lexer reads the pieces of an expression. After its first fault it is at the end of the text.
type lexer struct {
	text  string
	at    int
	fault *SyntaxError
}

func (l *lexer) fail(at int, format string, args ...any) {
	if l.fault == nil {
		before := l.text[:at]
		line := before[strings.LastIndexByte(before, '\n')+1:]
		l.fault = &SyntaxError{1 + strings.Count(before, "\n"), 1 + utf8.RuneCountInString(line), fmt.Sprintf(format, args...)}
	}
	l.at = len(l.text)
}

// expected fails at the next piece.
func (l *lexer) expected(what string) {
	found := "the end"
	if rest := l.rest(); rest != "" {
		first, _ := utf8.DecodeRuneInString(rest)
		found = strconv.Quote(string(first))
	}
	l.fail(l.at, "expected %s, found %s", what, found)
}

// rest skips space, and gives what is still to be read.
func (l *lexer) rest() string {
	l.while(unicode.IsSpace)
	return l.text[l.at:]
}

func (l *lexer) while(wanted func(rune) bool) string {
	start := l.at
	l.at = len(l.text) - len(strings.TrimLeftFunc(l.text[start:], wanted))
	return l.text[start:l.at]
}

// take reads a symbol or a whole word, if it comes next.
func (l *lexer) take(piece string) bool {
	after, found := strings.CutPrefix(l.rest(), piece)
	if next, _ := utf8.DecodeRuneInString(after); !found || inWord(rune(piece[0])) && inWord(next) {
		return false
	}
	l.at += len(piece)
	return true
}

func inWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func inColumnName(r rune) bool { return inWord(r) || strings.ContainsRune("./:=+?-", r) }

func (l *lexer) atQuote() bool {
	return l.at < len(l.text) && (l.text[l.at] == '"' || l.text[l.at] == '`')
}

// quoted reads a string in either of Go's forms.
func (l *lexer) quoted() string {
	literal, err := strconv.QuotedPrefix(l.text[l.at:])
	if err != nil {
		l.fail(l.at, "the string is not closed, or has an escape that Go lacks; a backslash needs none between backticks")
		return ""
	}
	s, _ := strconv.Unquote(literal)
	if !utf8.ValidString(s) {
		l.fail(l.at, "the string is not UTF-8")
		return ""
	}
	l.at += len(literal)
	return s
}

// columnName reads what follows a $.
func (l *lexer) columnName() (name string) {
	start := l.at
	if l.atQuote() {
		name = l.quoted()
	} else {
		name = l.while(inColumnName)
	}
	if name == "" {
		l.fail(start, "expected a column's name after $")
	}
	return name
}

var numberLiteral = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)

// number reads a number, if one comes next.
func (l *lexer) number() (_ event.Value, found bool) {
	literal := numberLiteral.FindString(l.rest())
	v := parseNumber(literal)
	if literal != "" && v.Kind() == event.Null {
		l.fail(l.at, "the number is too large")
		return v, true
	}
	l.at += len(literal)
	return v, literal != ""
}
