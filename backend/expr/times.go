package expr

import (
	"math"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/spanieldb/spaniel/backend/event"
)

// second is the column of each row's time in whole seconds. No source stores it.
const second = event.Hidden + "second"

func unixTimestamp(v event.Value) event.Value {
	t, err := time.Parse(time.RFC3339Nano, v.Str)
	if err != nil {
		return event.Value{}
	}
	return event.FloatValue(float64(t.Unix()) + float64(t.Nanosecond())/1e9)
}

var sum, quotient = arithmetic(add, many), arithmetic(divide, 2)

func buildEventTimestamp([]*Expr) (*Expr, error) {
	return newCall(sum, newColumn(second), newCall(quotient, newColumn(event.Nanos), newLiteral(event.FloatValue(1e9)))), nil
}

func buildIngestTimestamp([]*Expr) (*Expr, error) {
	return newCall(sum, newColumn(event.Arrival)), nil
}

// The seconds at which the years 1 and 10000 begin.
const firstSecond, endSecond = -62135596800, 253402300800

var (
	wholeSeconds = unary(func(v event.Value) event.Value {
		if v = number(v); !v.IsFinite() {
			return event.Value{}
		}
		return event.FloatValue(math.Floor(v.Float()))
	})
	formatTime = &function{apply: func(args []event.Value) event.Value {
		t := number(args[1])
		if args[0].Kind() != event.String || !t.IsFinite() || t.Float() < firstSecond || t.Float() >= endSecond {
			return event.Value{}
		}
		seconds := math.Floor(t.Float())
		micros := min(math.Round((t.Float()-seconds)*1e6), 999_999) // a float holds no more of today's times
		return cut(strftime.Format(args[0].Str, time.Unix(int64(seconds), int64(micros)*1e3).UTC()))
	}}
)

// buildFormatTime drops the fraction where the format cannot show it, so that the rows of a second share their work.
func buildFormatTime(args []*Expr) (*Expr, error) {
	if format := args[0]; format.isLiteral() && !strings.ContainsAny(format.literal.Str, "LfNQ") {
		return newCall(formatTime, format, newCall(wholeSeconds, args[1])), nil
	}
	return newCall(formatTime, args...), nil
}
