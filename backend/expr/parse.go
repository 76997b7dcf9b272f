package expr

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/spanieldb/spaniel/backend/event"
)

// Limits of an expression. Terms and depth also hold once the derived columns that it names are written out.
const (
	MaxBytes = 16 << 10
	MaxTerms = 10_000
	MaxDepth = 100
)

type operator struct {
	symbol, function string
	negated          bool
}

// precedence lists the infix operators, loosest first. As in Honeycomb, - binds tighter than +.
var precedence = [][]operator{
	{{symbol: "OR", function: "OR"}},
	{{symbol: "AND", function: "AND"}},
	{{symbol: "=", function: "EQUALS"}, {symbol: "!=", function: "EQUALS", negated: true}},
	{{symbol: "<=", function: "LTE"}, {symbol: "<", function: "LT"}, {symbol: ">=", function: "GTE"}, {symbol: ">", function: "GT"}},
	{{symbol: "+", function: "SUM"}},
	{{symbol: "-", function: "SUB"}},
	{{symbol: "*", function: "MUL"}, {symbol: "/", function: "DIV"}, {symbol: "%", function: "MOD"}},
}

var keywords = map[string]event.Value{"true": event.BoolValue(true), "false": event.BoolValue(false), "null": {}}

// Parse reads an expression. Its error is a *SyntaxError.
func Parse(text string) (*Expr, error) {
	p := parser{lexer: lexer{text: text}}
	if len(text) > MaxBytes {
		p.fail(MaxBytes, "the expression is longer than %d bytes", MaxBytes)
	} else if !utf8.ValidString(text) {
		p.fail(0, "the expression is not UTF-8")
	}
	e := p.infix(0)
	if p.rest() != "" {
		p.expected("an operator or the end")
	}
	if p.fault != nil {
		return nil, p.fault
	}
	return e, nil
}

type parser struct {
	lexer
	nesting int
	terms   int // that calls have added to those of the text
}

// infix reads operands that are joined by the operators of a level of precedence.
func (p *parser) infix(level int) *Expr {
	if level == len(precedence) {
		return p.operand()
	}
	left := p.infix(level + 1)
	for {
		op, found := p.operator(level)
		if !found {
			return left
		}
		at := p.at - len(op.symbol)
		args := []*Expr{left, p.infix(level + 1)}
		for functions[op.function].most == many && p.take(op.symbol) { // a long chain is not deep
			args = append(args, p.infix(level+1))
		}
		if left = p.call(at, op.function, args, nil); op.negated {
			left = p.call(at, "NOT", []*Expr{left}, nil)
		}
	}
}

func (p *parser) operator(level int) (operator, bool) {
	if strings.HasPrefix(p.rest(), "==") {
		p.fail(p.at, "equality is written =")
	}
	for _, op := range precedence[level] {
		if p.take(op.symbol) {
			return op, true
		}
	}
	return operator{}, false
}

func (p *parser) operand() *Expr {
	p.rest()
	at := p.at
	p.nesting++
	defer func() { p.nesting-- }()
	if p.nesting > MaxDepth {
		p.fail(at, "the expression %v", errTooDeep)
	}
	switch {
	case p.take("$"):
		return newColumn(p.columnName())
	case p.atQuote():
		return newLiteral(event.StringValue(p.quoted()))
	case p.take("!"):
		return p.call(at, "NOT", []*Expr{p.operand()}, nil)
	case p.take("("):
		e := p.infix(0)
		if !p.take(")") {
			p.expected(`an operator or ")"`)
		}
		return e
	}
	if number, found := p.number(); found {
		return newLiteral(number)
	}
	return p.word()
}

// word reads a keyword or a call.
func (p *parser) word() *Expr {
	at := p.at
	word := p.while(inWord)
	literal, isKeyword := keywords[word]
	switch upper := strings.ToUpper(word); {
	case isKeyword:
	case word == "":
		p.expected("a column, a literal or a function")
	case functions[word] != nil:
		args, places := p.arguments()
		return p.call(at, word, args, places)
	case metricsFunctions[word]:
		p.fail(at, "%s is a function of metrics, which Spaniel does not store", word)
	case !p.take("("):
		p.fail(at, "%q is not known; a column is written $%s", word, word)
	case functions[upper] != nil:
		p.fail(at, "the function is written %s", upper)
	default:
		p.fail(at, "there is no function %s", word)
	}
	return newLiteral(literal)
}

// arguments reads a list in parentheses, and gives where each of its items starts.
func (p *parser) arguments() (args []*Expr, places []int) {
	if !p.take("(") {
		p.expected(`"("`)
	}
	for p.fault == nil && !p.take(")") {
		places = append(places, p.at)
		args = append(args, p.infix(0))
		if !p.take(",") && !strings.HasPrefix(p.rest(), ")") {
			p.expected(`an operator, "," or ")"`)
		}
	}
	return args, places
}

func (p *parser) call(at int, name string, args []*Expr, places []int) *Expr {
	if p.fault != nil {
		return newLiteral(event.Value{})
	}
	e, err := functions[name].bind(args)
	if err != nil {
		if wrong, ok := errors.AsType[*argumentError](err); ok {
			at = places[wrong.index]
		}
		p.fail(at, "%s %v", name, err)
		return newLiteral(event.Value{})
	}
	// Counting as it goes stops many large patterns from being compiled before their common parent is seen.
	if p.terms += e.call.extraTerms; p.terms > MaxTerms {
		p.fail(at, "the expression %v", errTooLarge)
	} else if err := e.checkSize(); err != nil {
		p.fail(at, "the expression %v", err)
	}
	return e
}
