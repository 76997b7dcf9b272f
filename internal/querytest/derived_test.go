package querytest

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// subexpression is an expression, with what it comes to for a row.
type subexpression struct {
	text  string
	eval  func(row) any
	terms []string // as in request
}

// derive gives some queries calculated fields, and uses them in place of some columns.
func (a asker) derive(q *request) {
	if !a.oneIn(3) {
		return
	}
	// A field may name the earlier ones, and may hide a real column that none of them reads.
	d := deriver{asker: a, hidden: pick(a.dice, "", "", "user", "size")}
	var terms []subexpression
	for i := range pick(a.dice, 1, 1, 2, 3) {
		terms = append(terms, d.term(pick(a.dice, anything, aNumber, aText, aTruth), 1+a.IntN(4)))
		d.fields = append(d.fields, fmt.Sprint("field ", i))
	}
	if d.hidden != "" {
		d.fields[len(terms)-1] = d.hidden
	}
	for _, i := range a.Perm(len(terms)) {
		q.terms = append(q.terms, terms[i].terms...)
		q.CalculatedFields = append(q.CalculatedFields, map[string]string{"name": d.fields[i], "expression": terms[i].text})
	}
	widen := func(rows []row) []row {
		rows = slices.Clone(rows)
		for i := range rows {
			rows[i].fields = maps.Clone(rows[i].fields)
			for j, name := range d.fields {
				if rows[i].fields[name] = terms[j].eval(rows[i]); rows[i].fields[name] == nil {
					delete(rows[i].fields, name)
				}
			}
		}
		return rows
	}
	q.widenings = append(q.widenings, widen)

	sample := make([]row, 50)
	for i := range sample {
		sample[i] = pick(a.dice, a.rows...)
	}
	a.rows = widen(sample)
	last := d.fields[len(terms)-1]
	if a.oneIn(2) {
		q.Breakdowns = append(q.Breakdowns, last)
	}
	if a.oneIn(3) {
		q.Filters = append(q.Filters, filter{Column: last, Op: pick(a.dice, comparisons...), Value: a.operand(last)})
	} else if a.oneIn(6) {
		q.Filters = append(q.Filters, filter{Column: last, Op: pick(a.dice, "exists", "does-not-exist")})
	}
	for _, name := range d.fields {
		q.Calculations = append(q.Calculations, calculation{Op: pick(a.dice, "COUNT", "COUNT_DISTINCT", "MIN", "MAX", "SUM", "AVG"), Column: name})
	}
}

// deriver makes random expressions. It mostly gives a function the type of argument that it is meant for.
type deriver struct {
	asker
	fields []string
	hidden string
}

type wanted int

const (
	anything wanted = iota
	aNumber
	aText
	aTruth
)

func (d deriver) term(want wanted, depth int) subexpression {
	if want == anything || d.oneIn(12) {
		want = pick(d.dice, aNumber, aText, aTruth)
	}
	if depth == 0 || d.oneIn(8) {
		return d.leaf(want)
	}
	sub := func(want wanted) subexpression { return d.term(want, d.IntN(depth)) }
	some := func(want wanted, least, most int) (terms []subexpression) {
		for range least + d.IntN(most-least+1) {
			terms = append(terms, sub(want))
		}
		return terms
	}
	name := pick(d.dice, functionsGiving[want]...)
	if d.oneIn(4) {
		name = pick(d.dice, "IF", "IF", "SWITCH", "COALESCE", "MIN", "MAX")
	}
	var args []subexpression
	switch name {
	case "IF":
		for range 1 + d.IntN(3) {
			args = append(args, sub(aTruth), sub(want))
		}
		args = append(args, some(want, 0, 1)...)
	case "SWITCH":
		column := d.stored(anything)
		args = []subexpression{columnTerm(column)}
		for range 1 + d.IntN(3) {
			args = append(args, literalTerm(d.operand(column)), sub(want))
		}
		args = append(args, some(want, 0, 1)...)
	case "COALESCE", "MIN", "MAX", "SUM", "MUL":
		args = some(want, 1, 3)
	case "AND", "OR":
		args = pick(d.dice, some(want, 1, 3), some(want, 2, 2))
	case "CONCAT":
		args = some(anything, 1, 3)
	case "SUB", "DIV", "MOD":
		args = some(aNumber, 2, 2)
	case "LT", "LTE", "GT", "GTE", "EQUALS", "IN":
		if args = some(pick(d.dice, aNumber, aNumber, aText), 2, 2); d.oneIn(2) {
			column := d.stored(anything)
			args = []subexpression{columnTerm(column), literalTerm(d.operand(column))}
			for more := pick(d.dice, 0, 2, 20); name == "IN" && more > 0; more-- {
				args = append(args, literalTerm(d.operand(column)))
			}
		}
	case "STARTS_WITH", "ENDS_WITH", "CONTAINS":
		args = []subexpression{sub(aText), pick(d.dice, sub(aText), literalTerm(pick(d.dice, "", "u", "1", "e")))}
	case "REG_MATCH", "REG_VALUE", "REG_COUNT":
		args = []subexpression{sub(aText), literalTerm(pick(d.dice, `\d+`, `^(.)`, `(a)|(e.)`, `(x)?\d$`, ``))}
	case "LENGTH":
		args = []subexpression{sub(aText), literalTerm(pick(d.dice, "bytes", "chars"))}[:1+d.IntN(2)]
	case "BUCKET":
		args = []subexpression{sub(aNumber), literalTerm(pick[any](d.dice, int64(1), int64(100), 64.0)), literalTerm(int64(-3)), literalTerm(int64(500))}[:2+d.IntN(3)]
	case "FORMAT_TIME":
		args = []subexpression{literalTerm(pick(d.dice, slices.Sorted(maps.Keys(timeLayouts))...)), pick(d.dice, sub(aNumber), eventSecond, eventSecond)}
	case "UNIX_TIMESTAMP":
		args = []subexpression{pick(d.dice, sub(aText), callTerm("FORMAT_TIME", literalTerm("%FT%TZ"), eventSecond))}
	case "LOG10":
		args = some(aNumber, 1, 1)
	default:
		args = some(anything, 1, 1)
	}
	t := callTerm(name, args...)
	if symbol := infixes[name]; symbol != "" && len(args) == 2 && d.oneIn(2) {
		if name == "EQUALS" && d.oneIn(2) {
			t.eval, symbol = callTerm("NOT", t).eval, "!="
		}
		t.text, t.terms[0] = fmt.Sprintf("(%s %s %s)", args[0].text, symbol, args[1].text), "operator "+symbol
	} else if name == "NOT" && d.oneIn(2) {
		t.text, t.terms[0] = "(!"+args[0].text+")", "operator !"
	}
	return t
}

var (
	functionsGiving = map[wanted][]string{
		aNumber: {"SUM", "SUB", "MUL", "DIV", "MOD", "SUM", "SUB", "MUL", "DIV", "LOG10", "INT", "FLOAT", "LENGTH", "REG_COUNT", "UNIX_TIMESTAMP"},
		aText:   {"CONCAT", "STRING", "TO_LOWER", "REG_VALUE", "BUCKET", "FORMAT_TIME"},
		aTruth:  {"LT", "LTE", "GT", "GTE", "EQUALS", "EQUALS", "IN", "EXISTS", "NOT", "NOT", "AND", "AND", "OR", "OR", "BOOL", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "REG_MATCH"},
	}
	infixes = map[string]string{"SUM": "+", "SUB": "-", "MUL": "*", "DIV": "/", "MOD": "%", "LT": "<", "LTE": "<=", "GT": ">", "GTE": ">=",
		"EQUALS": "=", "AND": "AND", "OR": "OR"}

	eventSecond = subexpression{"INT(EVENT_TIMESTAMP())", func(r row) any { return r.second }, []string{"function EVENT_TIMESTAMP"}}
	arrival     = subexpression{"INGEST_TIMESTAMP()", func(r row) any { return r.arrival }, []string{"function INGEST_TIMESTAMP"}}
)

func (d deriver) stored(want wanted) string {
	for {
		name := d.column()
		if want == aNumber && !d.oneIn(4) {
			name = pick(d.dice, "duration_ms", "size", "ratio", "status", "large", "serial")
		}
		if name != d.hidden && !strings.Contains(name, "root") && !relationalName.MatchString(name) {
			return name
		}
	}
}

func (d deriver) leaf(want wanted) subexpression {
	switch {
	case len(d.fields) > 0 && d.oneIn(3):
		return columnTerm(pick(d.dice, d.fields...))
	case want == aNumber && d.oneIn(10):
		return pick(d.dice, eventSecond, arrival)
	case !d.oneIn(3):
		return columnTerm(d.stored(want))
	case want == aNumber:
		return literalTerm(pick[any](d.dice, int64(0), int64(1), int64(-7), int64(1000), 0.5, 100.0, int64(1<<40), int64(math.MaxInt64)))
	}
	return literalTerm(pick[any](d.dice, nil, true, false, "true", "", "12", "Ünï", d.operand(d.stored(want))))
}

func columnTerm(name string) subexpression {
	return subexpression{"$" + strconv.Quote(name), func(r row) any { return r.fields[name] }, nil}
}

func literalTerm(v any) subexpression {
	text := "null"
	switch typed := v.(type) {
	case string:
		if len(typed) > 100 || !utf8.ValidString(typed) {
			v, typed = "long", "long"
		}
		text = strconv.Quote(typed)
	case float64:
		text = strconv.FormatFloat(typed, 'e', -1, 64)
	case bool, int64:
		text = fmt.Sprint(v)
	}
	return subexpression{text, func(row) any { return v }, nil}
}

func callTerm(name string, args ...subexpression) subexpression {
	var texts []string
	terms := []string{"function " + name}
	for _, arg := range args {
		texts, terms = append(texts, arg.text), append(terms, arg.terms...)
	}
	return subexpression{name + "(" + strings.Join(texts, ", ") + ")", func(r row) any {
		values := make([]any, len(args))
		for i, arg := range args {
			values[i] = arg.eval(r)
		}
		return applyFunction(name, values)
	}, terms}
}
