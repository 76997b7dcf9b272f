package querytest

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	relationalName = regexp.MustCompile(`^(self|root|parent|child|any[23]?|none)\.`)
	anyDecimal     = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	timeLayouts    = map[string]string{"%F": time.DateOnly, "%H:%M": "15:04", "%FT%TZ": "2006-01-02T15:04:05Z", "%a %b": "Mon Jan"}
)

// applyFunction is what docs/derived-columns.md says that a function gives.
func applyFunction(name string, args []any) any {
	x := args[0]
	switch name {
	case "IF", "SWITCH":
		passes := isTruthy
		if name == "SWITCH" {
			args, passes = args[1:], func(key any) bool { return stands(x, "=", key) }
		}
		for pair := range slices.Chunk(args, 2) {
			if len(pair) == 1 || passes(pair[0]) {
				return pair[len(pair)-1]
			}
		}
		return nil
	case "COALESCE", "MIN", "MAX":
		var best any
		for _, v := range args {
			if v != nil && v != "" && (name == "COALESCE" || stands(v, "=", v)) &&
				(best == nil || name == "MIN" && stands(v, "<", best) || name == "MAX" && stands(v, ">", best)) {
				best = v
			}
		}
		return best
	case "LT", "LTE", "GT", "GTE":
		return !is[bool](x) && stands(x, infixes[name], args[1])
	case "EQUALS", "IN":
		return slices.ContainsFunc(args[1:], func(v any) bool { return stands(x, "=", v) })
	case "EXISTS":
		return x != nil
	case "NOT", "BOOL":
		return isTruthy(x) == (name == "BOOL")
	case "AND":
		return !slices.ContainsFunc(args, func(v any) bool { return !isTruthy(v) })
	case "OR":
		return slices.ContainsFunc(args, isTruthy)
	case "STRING", "CONCAT":
		joined := ""
		for _, v := range args {
			if v != nil {
				joined += textOf(v)
			}
		}
		return strings.ToValidUTF8(joined[:min(len(joined), 256<<10)], "")
	case "SUM", "SUB", "MUL", "DIV", "MOD", "LOG10", "INT", "FLOAT":
		return applyToNumbers(name, args)
	case "BUCKET":
		return bucketOf(args)
	case "FORMAT_TIME":
		if t := spelledNumber(args[1]); isFinite(t) && floatOf(t) >= -62135596800 && floatOf(t) < 253402300800 {
			return time.Unix(int64(math.Floor(floatOf(t))), 0).UTC().Format(timeLayouts[x.(string)])
		}
		return nil
	}
	return applyToText(name, args)
}

func isTruthy(v any) bool {
	return v == true || v == "true" || (is[int64](v) || is[float64](v)) && floatOf(v) != 0
}

// stands compares values of one type.
func stands(a any, comparison string, b any) bool {
	isNumber := func(v any) bool { return is[int64](v) || is[float64](v) && !math.IsNaN(floatOf(v)) }
	if isNumber(a) && isNumber(b) {
		return holds(comparison, compareNumbers(a, b))
	}
	return (is[string](a) && is[string](b) || is[bool](a) && is[bool](b)) && holds(comparison, strings.Compare(textOf(a), textOf(b)))
}

func spelledNumber(v any) any {
	if is[int64](v) || is[float64](v) {
		return v
	}
	if s, _ := v.(string); len(s) > 0 && s[0] <= '9' && anyDecimal.MatchString(s) {
		if i, err := strconv.ParseInt(s, 10, 64); err == nil {
			return i
		} else if f, err := strconv.ParseFloat(s, 64); err == nil {
			return f
		}
	}
	return nil
}

func applyToNumbers(name string, args []any) any {
	result := cmp.Or(spelledNumber(args[0]), any(int64(0)))
	switch f := floatOf(result); {
	case name == "LOG10":
		result = math.Log10(f)
	case name == "FLOAT":
		result = f
	case name == "INT" && !is[int64](result):
		if result = narrowed(math.Trunc(f)); !is[int64](result) {
			return nil
		}
	}
	for _, arg := range args[1:] {
		a, b := result, cmp.Or(spelledNumber(arg), any(int64(0)))
		x, y := floatOf(a), floatOf(b)
		exact := new(big.Int)
		var onInts func(x, y *big.Int) *big.Int
		switch name {
		case "SUM":
			result, onInts = x+y, exact.Add
		case "SUB":
			result, onInts = x-y, exact.Sub
		case "MUL":
			result, onInts = x*y, exact.Mul
		case "MOD":
			result, onInts = math.Mod(x, y), exact.Rem
		default:
			result = x / y
		}
		if !isFinite(result) {
			return nil
		}
		if onInts != nil && is[int64](a) && is[int64](b) && onInts(big.NewInt(a.(int64)), big.NewInt(b.(int64))).IsInt64() {
			result = exact.Int64()
		}
	}
	if !isFinite(result) {
		return nil
	}
	return result
}

// bucketOf takes a whole size and whole bounds.
func bucketOf(args []any) any {
	number := spelledNumber(args[0])
	if !isFinite(number) {
		return nil
	}
	x, size, origin, end := floatOf(number), floatOf(args[1]), 0.0, math.Inf(1)
	if len(args) > 2 {
		if origin = floatOf(args[2]); x < origin {
			return "< " + textOf(origin)
		}
	}
	if len(args) > 3 {
		if end = floatOf(args[3]); x > end {
			return "> " + textOf(end)
		}
	}
	bin := math.Floor((x - origin) / size)
	if origin+bin*size == end {
		bin--
	}
	if math.Abs(bin) >= maxJSONInteger {
		return nil
	}
	return textOf(origin+float64(bin*size)) + " - " + textOf(min(origin+float64((bin+1)*size), end))
}

func applyToText(name string, args []any) any {
	s, isText := args[0].(string)
	second, bothText := args[len(args)-1].(string)
	switch name {
	case "STARTS_WITH", "ENDS_WITH", "CONTAINS":
		return isText && bothText && textTests[strings.ReplaceAll(strings.ToLower(name), "_", "-")](s, second)
	case "LENGTH":
		if len(args) == 2 && second == "chars" {
			return int64(len([]rune(s)))
		}
		return int64(len(s))
	case "TO_LOWER":
		if isText {
			return strings.ToLower(s)
		}
		return nil
	case "UNIX_TIMESTAMP":
		if t, err := time.Parse(time.RFC3339, s); err == nil {
			return float64(t.Unix()) + float64(t.Nanosecond())/1e9
		}
		return nil
	}
	var matches [][]int
	if isText {
		matches = compiled(second).FindAllStringSubmatchIndex(s, -1)
	}
	switch {
	case name == "REG_MATCH":
		return len(matches) > 0
	case name == "REG_COUNT":
		return int64(len(matches))
	case len(matches) == 0:
		return nil
	}
	groups := slices.Collect(slices.Chunk(matches[0], 2))
	taken := groups[1+slices.IndexFunc(groups[1:], func(g []int) bool { return g[0] >= 0 })]
	return s[taken[0]:taken[1]]
}
