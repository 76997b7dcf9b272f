package otlp

import (
	"math"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spanieldb/spaniel/backend/event"
)

// rateKeys is in order of precedence.
var rateKeys = [...]string{"sampleRate", "SampleRate"}

// rateAttribute is an attribute that gives a sample rate. The zero value is none.
type rateAttribute struct {
	key   string
	level event.Role
	rate  float64
}

func findRate(attributes pcommon.Map, level event.Role) rateAttribute {
	for _, key := range rateKeys {
		if v, ok := attributes.Get(key); ok {
			rate, _ := strconv.ParseFloat(scalarText(v), 64)
			return rateAttribute{key, level, usableRate(rate)}
		}
	}
	return rateAttribute{}
}

func usableRate(rate float64) float64 {
	if rate > 1 && !math.IsInf(rate, 1) {
		return min(rate, math.MaxInt32)
	}
	return 1
}

// or gives a, unless the attribute of the outer level goes before it.
func (a rateAttribute) or(outer rateAttribute) rateAttribute {
	if a.key == "" || a.key != rateKeys[0] && outer.key == rateKeys[0] {
		return outer
	}
	return a
}

// keyAt is the attribute's key if it is at that level.
func (a rateAttribute) keyAt(level event.Role) string {
	if a.level != level {
		return ""
	}
	return a.key
}

// rateOfTraceState reads OpenTelemetry's rejection threshold, as in "ot=th:c" or the older "th=c".
func rateOfTraceState(state string) float64 {
	if state == "" {
		return 1
	}
	var threshold string
	for member := range strings.SplitSeq(state, ",") {
		switch key, value, _ := strings.Cut(strings.TrimSpace(member), "="); {
		case key == "th" && threshold == "":
			threshold = value
		case key == "ot":
			for field := range strings.SplitSeq(value, ";") {
				if digits, ok := strings.CutPrefix(field, "th:"); ok {
					threshold = digits
				}
			}
		}
	}
	const digits = 14
	rejected, err := strconv.ParseUint(threshold, 16, 4*digits)
	if err != nil || len(threshold) > digits {
		return 1
	}
	return usableRate(1 << (4 * digits) / float64(1<<(4*digits)-rejected<<(4*(digits-len(threshold)))))
}

func (f *Flattener) setRate(rate float64) {
	if rate > 1 {
		f.set(sampleRate, event.FloatValue(rate))
		f.add(weight, event.FloatValue(rate), event.Builtin)
	}
}
