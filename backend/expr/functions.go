package expr

import (
	"fmt"
	"math"
	"strings"

	"github.com/spanieldb/spaniel/backend/event"
)

// function is what a call does. None fails: what has no answer is null.
type function struct {
	least, most int // arguments
	apply       func(args []event.Value) event.Value
	// build, if set, checks a call's arguments and gives the call that stands for it.
	build func(args []*Expr) (*Expr, error)
	// extraTerms is what a call costs beyond an ordinary one.
	extraTerms int
}

const many = math.MaxInt

var functions = map[string]*function{
	"IF":       {least: 2, most: many, apply: firstTruthy},
	"SWITCH":   {least: 3, most: many, build: buildSwitch},
	"COALESCE": {least: 1, most: many, apply: firstNonEmpty},

	"LT":     comparison(less),
	"LTE":    comparison(less | equal),
	"GT":     comparison(greater),
	"GTE":    comparison(greater | equal),
	"EQUALS": {least: 2, most: 2, apply: isAmong},
	"IN":     {least: 2, most: many, apply: isAmong},
	"EXISTS": unary(func(v event.Value) event.Value { return event.BoolValue(v.Kind() != event.Null) }),

	"NOT": unary(func(v event.Value) event.Value { return event.BoolValue(!truthy(v)) }),
	"AND": connective(false),
	"OR":  connective(true),

	"SUM":    arithmetic(add, many),
	"SUB":    arithmetic(subtract, 2),
	"MUL":    arithmetic(multiply, many),
	"DIV":    arithmetic(divide, 2),
	"MOD":    arithmetic(remainder, 2),
	"MIN":    extreme(less),
	"MAX":    extreme(greater),
	"LOG10":  unary(log10),
	"BUCKET": {least: 2, most: 4, build: buildBucket},

	"INT":    unary(toInt),
	"FLOAT":  unary(func(v event.Value) event.Value { return finite(numberOrZero(v).Float()) }),
	"BOOL":   unary(func(v event.Value) event.Value { return event.BoolValue(truthy(v)) }),
	"STRING": unary(func(v event.Value) event.Value { return event.StringValue(v.Text()) }),

	"CONCAT":      {least: 1, most: many, apply: concat},
	"STARTS_WITH": textTest(strings.HasPrefix),
	"ENDS_WITH":   textTest(strings.HasSuffix),
	"CONTAINS":    textTest(strings.Contains),
	"TO_LOWER":    unary(toLower),
	"LENGTH":      {least: 1, most: 2, build: buildLength},
	"REG_MATCH":   withPattern(regMatch),
	"REG_VALUE":   withPattern(regValue),
	"REG_COUNT":   withPattern(regCount),

	"UNIX_TIMESTAMP":   unary(unixTimestamp),
	"EVENT_TIMESTAMP":  {build: buildEventTimestamp},
	"INGEST_TIMESTAMP": {build: buildIngestTimestamp},
	"FORMAT_TIME":      {least: 2, most: 2, build: buildFormatTime},
}

var metricsFunctions = map[string]bool{"LAST": true, "RATE": true, "INCREASE": true, "SUMMARIZE": true, "RAW_METRIC": true}

func unary(apply func(event.Value) event.Value) *function {
	return &function{least: 1, most: 1, apply: func(args []event.Value) event.Value { return apply(args[0]) }}
}

// argumentError is a fault of one argument of a call.
type argumentError struct {
	index   int
	problem string
}

func (e *argumentError) Error() string { return e.problem }

// bind makes a call. Its error reads on from the function's name.
func (f *function) bind(args []*Expr) (*Expr, error) {
	switch n := len(args); {
	case n >= f.least && n <= f.most && f.build != nil:
		return f.build(args)
	case n >= f.least && n <= f.most:
		return newCall(f, args...), nil
	case f.most == many:
		return nil, fmt.Errorf("takes %d or more arguments, not %d", f.least, n)
	case f.least < f.most:
		return nil, fmt.Errorf("takes %d to %d arguments, not %d", f.least, f.most, n)
	case f.most == 1:
		return nil, fmt.Errorf("takes 1 argument, not %d", n)
	}
	return nil, fmt.Errorf("takes %d arguments, not %d", f.most, len(args))
}
