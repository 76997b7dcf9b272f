package otlp_test

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spanieldb/spaniel/backend/event"
)

// differences is every way in which our rows differ from husky's on purpose. docs/events.md has the same list.
// Each undoes itself in a pair, if it finds just what it expects there, and reports whether it did.
var differences = []struct {
	name string
	undo func(pair) bool
}{
	{"there is no built-in type", func(p pair) bool {
		_, isAttribute := p.ours["type"]
		return !isAttribute && p.builtin["span.kind"] && p.theirs["type"] == p.ours["span.kind"] && drop(p.theirs, "type")
	}},
	{"a trace id has 32 digits", each(func(p pair, name, theirs string) bool {
		return event.IDDigits(name) == 32 && len(theirs) == 16 && p.takeOurs(name, "0000000000000000"+theirs)
	})},
	{"a missing id is absent, not empty", each(func(p pair, name, theirs string) bool {
		return event.IDDigits(name) > 0 && theirs == "" && p.ours[name] == nil && drop(p.theirs, name)
	})},
	{"a missing log body is absent, not null", func(p pair) bool {
		return p.theirs["body"] == "null\n" && p.ours["body"] == nil && drop(p.theirs, "body")
	}},
	{"JSON text has no trailing newline", each(func(p pair, name, theirs string) bool {
		return strings.HasSuffix(theirs, "\n") && (theirs[0] == '[' || theirs[0] == '{') && p.takeOurs(name, theirs[:len(theirs)-1])
	})},
	{"JSON text is spelled as encoding/json does", each(func(p pair, name, theirs string) bool {
		return strings.HasSuffix(theirs, "\n") && (theirs[0] == '[' || theirs[0] == '{') && p.takeOurs(name, respelled.Replace(theirs[:len(theirs)-1]))
	})},
	{"bytes are bare base64", each(func(p pair, name, theirs string) bool {
		return theirs == "null\n" && p.takeOurs(name, "") || strings.HasSuffix(theirs, "\"\n") && p.takeOurs(name, strings.Trim(theirs, "\"\n"))
	})},
	{"JSON text is not cut at 65,535 bytes", each(func(p pair, name, theirs string) bool {
		ours, _ := p.ours[name].(string)
		return len(theirs) == 65535 && strings.HasPrefix(ours, theirs) && p.takeOurs(name, ours)
	})},
	{"a value is cut at 256 KiB and named in meta.truncated", each(func(p pair, name, theirs string) bool {
		return len(theirs) > event.MaxValueBytes && p.ours["meta.truncated"] == name && p.takeOurs(name, theirs[:event.MaxValueBytes]) && drop(p.ours, "meta.truncated")
	})},
	{"an array that has NaN or an infinity is kept", func(p pair) bool {
		return p.theirs[unspeakableKey] == nil && p.ours[unspeakableKey] == `["NaN","-Inf"]` && drop(p.ours, unspeakableKey)
	}},
	{"a copied exception field keeps its type", func(p pair) (undone bool) {
		for name, zero := range (columns{"exception.message": "", "exception.type": "", "exception.stacktrace": "", "exception.escaped": false}) {
			if ours := p.ours[name]; p.builtin["span.kind"] && p.theirs[name] == zero && ours != nil && fmt.Sprintf("%T", ours) != fmt.Sprintf("%T", zero) {
				undone = p.takeOurs(name, ours)
			}
		}
		return undone
	}},
	{"a span with no end has an invalid duration, also if it starts at 0", func(p pair) bool {
		return p.ours[timeKey] == 0 && p.ours["duration_ms"] == 0.0 && p.theirs["meta.invalid_duration"] == nil && drop(p.ours, "meta.invalid_duration")
	}},
	{"the sample rate is in meta.sample_rate", func(p pair) bool {
		return p.ours[rateKey] != 1.0 && p.ours["meta.sample_rate"] == p.ours[rateKey] && drop(p.ours, "meta.sample_rate")
	}},
	{"the sample rate is not rounded", func(p pair) bool {
		ours := p.ours[rateKey].(float64)
		return ours != math.Floor(ours) && math.Abs(ours-p.theirs[rateKey].(float64)) < 1 && p.takeOurs(rateKey, ours)
	}},
	{"the rate attribute of a scope or resource has a column on none of its rows", func(p pair) (undone bool) {
		for _, name := range []string{"sampleRate", "SampleRate"} {
			undone = p.ours[name] == nil && drop(p.theirs, name) || undone
		}
		return undone
	}},
	{"logs without a service are in unknown_service", func(p pair) bool {
		return p.theirs[datasetKey] == "unknown_log_source" && p.takeOurs(datasetKey, "unknown_service")
	}},
	{"a service.name that is a number names a dataset", func(p pair) bool {
		return strings.HasPrefix(p.theirs[datasetKey].(string), "unknown_") && p.takeOurs(datasetKey, fmt.Sprint(numberedService))
	}},
	{"a service.name that is an array names no dataset", func(p pair) bool {
		return strings.HasPrefix(p.theirs[datasetKey].(string), "[") && p.takeOurs(datasetKey, "unknown_service")
	}},
	{"a built-in, or an entry of a log's body, keeps its name", func(p pair) (undone bool) {
		for name := range p.theirs {
			ofBody := p.builtin["severity"] && strings.HasPrefix(name, "body.")
			if (p.builtin[name] || ofBody) && !same(p.theirs[name], p.ours[name]) && slices.ContainsFunc(sourcePrefixes, func(prefix string) bool {
				return same(p.ours[prefix+name], p.theirs[name])
			}) {
				undone = p.takeOurs(name, p.ours[name])
			}
		}
		return undone
	}},
	{"a source that loses a name stays under a prefix", func(p pair) (undone bool) {
		for name := range p.builtin {
			for _, prefix := range sourcePrefixes {
				if key, ok := strings.CutPrefix(name, prefix); ok && p.theirs[name] == nil {
					_, taken := p.builtin[key]
					undone = taken && drop(p.ours, name) || undone
				}
			}
		}
		return undone
	}},
}

var respelled = strings.NewReplacer("e-0", "e-", `\u0008`, `\b`, `\u000c`, `\f`, "\u2028", `\u2028`)

var sourcePrefixes = []string{"attribute.", "scope.", "resource."}

// each undoes a difference in each of husky's strings that is not ours.
func each(undo func(p pair, name, theirs string) bool) func(pair) bool {
	return func(p pair) (undone bool) {
		for name, value := range p.theirs {
			if text, ok := value.(string); ok && value != p.ours[name] {
				undone = undo(p, name, text) || undone
			}
		}
		return undone
	}
}

// takeOurs changes husky's value to the one that is expected of us, if we have that under the name or with a prefix.
func (p pair) takeOurs(name string, expected any) bool {
	found := same(p.ours[name], expected) || slices.ContainsFunc(sourcePrefixes, func(prefix string) bool { return same(p.ours[prefix+name], expected) })
	if found {
		p.theirs[name] = expected
	}
	return found
}

func drop(row columns, name string) bool {
	_, had := row[name]
	delete(row, name)
	return had
}
