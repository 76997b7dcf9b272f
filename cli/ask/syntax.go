package ask

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/spanieldb/spaniel/backend/event"
)

// object is a part of a specification. The server checks its operators and columns.
type object = map[string]any

var (
	callPattern = regexp.MustCompile(`^([A-Za-z][\w.]*)\s*(?:\((.*)\))?$`)
	// A column or a calculation, then a sign or a word, then the rest.
	conditionPattern = regexp.MustCompile(`(?s)^("[^"]*"|'[^']*'|[^\s=!<>(]+(?:\([^)]*\))?)(?:\s*([=!<>~]+)|\s+([A-Za-z-]+)(?:\s|$))\s*(.*)$`)
	itemPattern      = regexp.MustCompile(`^\s*("[^"]*"|'[^']*'|[^,]*?)\s*(,|$)`)
	joinedPattern    = regexp.MustCompile(`(?i)\s(and|or|&&|\|\|)\s`)
	quotedPattern    = regexp.MustCompile(`((?:^|[,(\[])\s*)(?:"[^"]*"|'[^']*')`) // an item of a list
	orderPattern     = regexp.MustCompile(`(?is)^(-?)(.+?)(?:[\s:]+(asc|desc)(?:ending)?)?$`)
	daysPattern      = regexp.MustCompile(`^(\d+(?:\.\d+)?)([dw])(.*)$`)

	synonyms = map[string]string{"==": "=", "<>": "!=", "=~": "matches", "!~": "does-not-match"}
)

// unquoted takes the quotes off text that has them. There are no escapes, so that a regular expression stays as it is.
func unquoted(text string) (_ string, quoted bool) {
	if text = strings.TrimSpace(text); len(text) >= 2 && strings.IndexByte(`"'`, text[0]) >= 0 && strings.IndexByte(text[1:], text[0]) == len(text)-2 {
		return text[1 : len(text)-1], true
	}
	return text, false
}

func name(text string) string {
	text, _ = unquoted(text)
	return text
}

// splitList splits each text at the commas that are not within quotes.
func splitList(texts ...string) (items []string) {
	for _, text := range texts {
		for more := true; more; {
			match := itemPattern.FindStringSubmatch(text)
			items, text, more = append(items, match[1]), text[len(match[0]):], match[2] != ""
		}
	}
	return items
}

func names(texts ...string) []string {
	items := splitList(texts...)
	for i := range items {
		items[i] = name(items[i])
	}
	return items
}

// parseCalculation reads OP or OP(COLUMN).
func parseCalculation(text string) (object, error) {
	match := callPattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return nil, errors.New("must be such as COUNT or P99(duration_ms)")
	}
	calculation := object{"op": strings.ToUpper(match[1])}
	if column := name(match[2]); column != "" && column != "*" {
		calculation["column"] = column
	}
	return calculation, nil
}

// parseOutput reads a calculation, or else the name of a column or of a formula.
func parseOutput(text string) object {
	calculation, err := parseCalculation(text)
	if err != nil || !strings.HasSuffix(text, ")") && calculation["op"] != "COUNT" && calculation["op"] != "CONCURRENCY" {
		return object{"column": name(text)}
	}
	return calculation
}

func splitCondition(text string) (subject, op, operand string, _ error) {
	match := conditionPattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return "", "", "", errors.New("must be such as 'name = checkout', 'duration_ms > 500' or 'error exists'")
	}
	op = strings.ToLower(match[2] + match[3])
	return match[1], cmp.Or(synonyms[op], op), match[4], nil
}

// parseFilter reads COLUMN OP [VALUE]. A value is sent as text, which also equals the number or boolean that it spells,
// so that 2.10 stays a version and digits stay exact. Only to be less or greater does it have to be a number.
func parseFilter(text string) (filter object, err error) {
	column, op, operand, err := splitCondition(text)
	if err != nil {
		return nil, err
	}
	filter = object{"column": name(column), "op": op}
	value, quoted := unquoted(operand)
	switch {
	case operand == "":
	case !quoted && joinedPattern.MatchString(quotedPattern.ReplaceAllString(operand, `$1""`)):
		err = errors.New("takes one condition: repeat the flag for more, or put the value in quotes")
	case op == "in" || op == "not-in":
		if enclosed := operand[:1] + operand[len(operand)-1:]; enclosed == "()" || enclosed == "[]" {
			operand = operand[1 : len(operand)-1]
		}
		filter["value"] = names(operand)
	case quoted:
		filter["value"] = value
	case value == "null":
		err = errors.New(`null is asked for with exists and does-not-exist; for the text, put it in quotes`)
	case op[0] == '<' || op[0] == '>':
		filter["value"], err = parseNumber(value)
	default:
		filter["value"] = value
	}
	return filter, err
}

func parseNumber(text string) (any, error) {
	if value := jsontext.Value(text); value.IsValid() && value.Kind() == '0' {
		return json.Number(text), nil
	} else if number, err := strconv.ParseFloat(text, 64); err == nil && event.FloatValue(number).IsFinite() {
		return number, nil
	}
	return nil, fmt.Errorf("%q is not a number; to compare text, put it in quotes", text)
}

func parseHaving(text string) (object, error) {
	subject, op, operand, err := splitCondition(text)
	if err != nil {
		return nil, errors.New("must be such as 'COUNT > 100'")
	}
	having := parseOutput(subject)
	having["calculate_op"], having["op"] = having["op"], op
	having["value"], err = parseNumber(operand)
	return having, err
}

// parseOrder reads a calculation or a column, with "desc" after it or a minus before it to descend.
func parseOrder(text string) (object, error) {
	match := orderPattern.FindStringSubmatch(text)
	if match == nil {
		return nil, errors.New("must be such as name or 'COUNT desc'")
	}
	order := parseOutput(match[2])
	if order["order"] = "ascending"; match[1] != "" || strings.EqualFold(match[3], "desc") {
		order["order"] = "descending"
	}
	return order, nil
}

func parseDefinition(text string) (object, error) {
	column, expression, found := strings.Cut(text, "=")
	if !found {
		return nil, errors.New("must be NAME=EXPRESSION")
	}
	return object{"name": name(column), "expression": strings.TrimSpace(expression)}, nil
}

// parseSeconds reads a length of time such as 90s, 1h30m, 7d or 2w.
func parseSeconds(text string) (int64, error) {
	var seconds float64
	if match := daysPattern.FindStringSubmatch(text); match != nil {
		count, _ := strconv.ParseFloat(match[1], 64) // the pattern has checked it
		seconds, text = count*map[string]float64{"d": 86400, "w": 7 * 86400}[match[2]], cmp.Or(match[3], "0s")
	}
	rest, err := time.ParseDuration(text)
	if seconds += rest.Seconds(); err != nil || seconds < 1 || seconds > math.MaxUint32 || seconds != math.Trunc(seconds) {
		return 0, errors.New("must be whole seconds with a unit, such as 90s, 15m, 2h or 7d")
	}
	return int64(seconds), nil
}

// parseMoment reads a time as seconds since 1970. One without a zone is in that of now.
func parseMoment(text string, now time.Time) (int64, error) {
	const secondDigits, compactDate = 11, "20060102"
	if text == "now" {
		return now.Unix() + 1, nil // with the current second
	} else if day, err := time.ParseInLocation(compactDate, text, now.Location()); err == nil {
		return day.Unix(), nil
	} else if seconds, err := strconv.ParseUint(text, 10, 64); err == nil && len(text) <= secondDigits {
		return int64(seconds), nil
	} else if ago, err := parseSeconds(strings.TrimPrefix(text, "-")); err == nil {
		return now.Unix() - ago, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1), now.Location()); err == nil {
			return moment.Unix(), nil
		}
	}
	return 0, errors.New("must be such as 2026-01-02T15:04:05Z, '2026-01-02 15:04' in local time, 30m for so long ago, or seconds since 1970")
}
