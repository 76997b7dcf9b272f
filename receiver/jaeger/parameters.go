package jaeger

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/query"
)

// Parameters that several routes take, each with all of its spellings.
var (
	serviceName = []string{"service"}
	spanKind    = []string{"spanKind", "span_kind"}
	startTime   = []string{"startTime", "start_time"}
	endTime     = []string{"endTime", "end_time"}
)

// parameters reads a URL's query, and keeps the first error. An empty parameter counts as absent, as the UI sends it.
type parameters struct {
	values url.Values
	err    error
}

func (p *parameters) fail(name, format string, arguments ...any) {
	if p.err == nil {
		p.err = &query.FieldError{Field: name, Code: query.Invalid, Description: fmt.Sprintf(format, arguments...)}
	}
}

// find gives the first of a parameter's spellings that has a value, or else the first.
func (p *parameters) find(names []string) (name, value string) {
	for _, name := range names {
		if value := p.values.Get(name); value != "" {
			return name, value
		}
	}
	return names[0], ""
}

func (p *parameters) text(names ...string) string {
	_, value := p.find(names)
	return value
}

func (p *parameters) required(names ...string) string {
	name, value := p.find(names)
	if value == "" {
		p.fail(name, "is required")
	}
	return value
}

func (p *parameters) integer(otherwise, greatest int64, names ...string) int64 {
	name, value := p.find(names)
	if value == "" {
		return otherwise
	}
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || n < 0 || n > greatest {
		p.fail(name, "must be a whole number from 0 to %d", greatest)
	}
	return n
}

// epoch reads a time in microseconds, or milliseconds, since 1970.
func (p *parameters) epoch(otherwise time.Time, unit time.Duration, name string) time.Time {
	if p.text(name) == "" {
		return otherwise
	}
	return time.Unix(0, p.integer(0, math.MaxInt64/int64(unit), name)*int64(unit))
}

// moment reads a required time in RFC 3339. Grafana leaves the plus of a zone unescaped, so it arrives as a space.
func (p *parameters) moment(names ...string) time.Time {
	t, err := time.Parse(time.RFC3339Nano, strings.ReplaceAll(p.required(names...), " ", "+"))
	if name, _ := p.find(names); err != nil {
		p.fail(name, "must be a time in RFC 3339, such as 2026-01-02T15:04:05Z")
	}
	return t
}

func (p *parameters) duration(names ...string) time.Duration {
	name, value := p.find(names)
	if value == "" {
		return 0
	}
	d, err := time.ParseDuration(value)
	if err != nil || d < 0 {
		p.fail(name, "must be a duration, such as 1.5s, 100ms or 500us")
	}
	return d
}

func (p *parameters) tags(names ...string) (tags []tag) {
	name, value := p.find(names)
	if value == "" {
		return nil
	}
	var object map[string]string
	if err := json.Unmarshal([]byte(value), &object); err != nil {
		p.fail(name, "must be a JSON object of strings")
	}
	for key, value := range object {
		tags = append(tags, tag{key, value})
	}
	return tags
}

// traceID gives the stored form of an id in hex or in base64.
func (p *parameters) traceID(name, text string) string {
	digits := event.IDDigits(event.TraceID)
	if id, ok := event.NormalizeID(event.WithoutDashes(text), digits); ok {
		return id
	}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		if id, err := encoding.DecodeString(text); err == nil && 2*len(id) == digits {
			return hex.EncodeToString(id)
		}
	}
	p.fail(name, "a trace id is 1 to 32 hex digits, or 16 bytes in base64")
	return ""
}
