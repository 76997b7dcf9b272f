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

	// Each of these that is set is a way to compute a block without calling apply for each row.
	// lower gives the same result by other calls, or nil.
	lower  func(p *planner, f *function, args []*step) *step
	probes probes
	kernel kernelFunc
}

const many = math.MaxInt

var functions = map[string]*function{
	"IF":       {least: 2, most: many, build: buildIf},
	"SWITCH":   {least: 3, most: many, build: buildSwitch},
	"COALESCE": {least: 1, most: many, apply: firstNonEmpty, lower: lowerCoalesce},

	"LT":     comparison(less),
	"LTE":    comparison(less | equal),
	"GT":     comparison(greater),
	"GTE":    comparison(greater | equal),
	"EQUALS": comparing(2, isAmong),
	"IN":     comparing(many, isAmong),
	"EXISTS": exists,

	"NOT": test(func(v event.Value) bool { return !truthy(v) }, probesTruth),
	"AND": connective(false),
	"OR":  connective(true),

	"SUM":    arithmetic(add, many),
	"SUB":    arithmetic(subtract, 2),
	"MUL":    arithmetic(multiply, many),
	"DIV":    arithmetic(divide, 2),
	"MOD":    arithmetic(remainder, 2),
	"MIN":    extreme(less),
	"MAX":    extreme(greater),
	"LOG10":  rising(event.Float, math.Log10),
	"BUCKET": {least: 2, most: 4, build: buildBucket},

	"INT":    cast(event.Int, math.Trunc),
	"FLOAT":  cast(event.Float, func(f float64) float64 { return f }),
	"BOOL":   test(truthy, probesTruth),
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
