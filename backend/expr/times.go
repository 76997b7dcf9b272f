package expr

import (
	"math"
	"regexp"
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

// Each time is a sum, so that an expression is never a mere renaming of a hidden column.
var eventTime, arrivalTime = arithmetic(add, many), arithmetic(add, many)

func buildEventTimestamp([]*Expr) (*Expr, error) {
	const lastNanos = 999_998_000 // a float could round a later time up into the next second
	nanos := newCall(extreme(less), newColumn(event.Nanos), newLiteral(event.IntValue(lastNanos)))
	return newCall(eventTime, newColumn(second), newCall(arithmetic(divide, 2), nanos, newLiteral(event.FloatValue(1e9)))), nil
}

func buildIngestTimestamp([]*Expr) (*Expr, error) {
	return newCall(arrivalTime, newColumn(event.Arrival)), nil
}

// The seconds at which the years 1 and 10000 begin.
const firstSecond, endSecond = -62135596800, 253402300800

func formatTime(format, t event.Value) event.Value {
	if t = number(t); format.Kind() != event.String || !t.IsFinite() || t.Float() < firstSecond || t.Float() >= endSecond {
		return event.Value{}
	}
	seconds := math.Floor(t.Float())
	micros := min(math.Round((t.Float()-seconds)*1e6), 999_999) // a float holds no more of today's times
	return cut(strftime.Format(format.Str, time.Unix(int64(seconds), int64(micros)*1e3).UTC()))
}

// grains has the formats that show nothing finer than so many seconds, coarsest first.
var grains = []struct {
	formats *regexp.Regexp
	seconds float64
}{
	{regexp.MustCompile(`^([^%]|%[%YymdeaAbBjFDuwUWVGHIpZz])*$`), 3600},
	{regexp.MustCompile(`^([^%]|%[%YymdeaAbBjFDuwUWVGHIpZzMR])*$`), 60},
	{regexp.MustCompile(`^([^%]|%[%YymdeaAbBjFDuwUWVGHIpZzMRSTs])*$`), 1},
}

// buildFormatTime drops what the format cannot show, so that the rows of an hour, a minute or a second share their work.
func buildFormatTime(args []*Expr) (*Expr, error) {
	format, t := args[0].literal, args[1]
	if t.call == eventTime {
		t = newColumn(second)
	}
	for _, grain := range grains {
		if format.Kind() == event.String && grain.formats.MatchString(format.Str) {
			count := rising(event.Int, func(f float64) float64 { return math.Floor(math.Floor(f) / grain.seconds) })
			show := unary(func(n event.Value) event.Value { return formatTime(format, finite(floatOf(n)*grain.seconds)) })
			return newCall(show, newCall(count, t)), nil
		}
	}
	return newCall(&function{apply: func(args []event.Value) event.Value { return formatTime(args[0], args[1]) }}, args...), nil
}
