package importer

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spanieldb/spaniel/cli/client"
	"github.com/spanieldb/spaniel/receiver/events"
)

// TimeFields are the usual names of an event's time.
var TimeFields = []string{"timestamp", "@timestamp", "Timestamp", "time", "ts"}

// isEnvelope reports whether an object is an item of the Batch API or a row of a query, which have the fields under "data".
func (m members) isEnvelope() bool {
	for _, member := range m {
		if key := string(member.key); key != "data" && key != "time" && key != "samplerate" && key != "dataset" {
			return false
		}
	}
	return m.get("data").Kind() == '{'
}

func isBlank(value jsontext.Value) bool {
	return len(value) == 0 || string(value) == "null" || string(value) == `""`
}

// timeOf is 0 for what is no time. The server says what is wrong with it.
func timeOf(value jsontext.Value) pcommon.Timestamp {
	at, _ := events.ParseTime(strings.TrimSpace(client.Text(value)))
	return at
}

// earliestDate is in 1973. Small numbers in a field such as "time" are more often how long something took.
const earliestDate = pcommon.Timestamp(1e8 * time.Second)

// time gives the first of the named fields that has a date, or else the first that has anything.
func (m members) time(names []string) (first jsontext.Value) {
	for _, name := range names {
		switch value := m.get(name); {
		case isBlank(value):
		case timeOf(value) >= earliestDate:
			return value
		case first == nil:
			first = value
		}
	}
	return first
}

// rowRate gives the sample rate of a query's row, which has it among its fields, or nil.
func (m members) rowRate() jsontext.Value {
	rate := m.get("meta.sample_rate")
	if number, err := strconv.ParseFloat(string(rate), 64); err != nil || number <= 1 {
		return nil
	}
	return rate
}

// convertEvent passes an event's fields on as they are written, so that its numbers stay exact.
func (c converter) convertEvent(text []byte) (parcel, error) {
	p, fields := parcel{route: route{Events, cmp.Or(c.Dataset, c.fileDataset)}, count: 1}, membersOf(text)
	var when, rate jsontext.Value
	switch {
	case fields.get("errors") != nil && fields.get("data") != nil && fields.get("total") != nil && fields.get("offset") != nil:
		return p, fmt.Errorf("this reply of Jaeger's API has no traces, and its errors are %.200s", fields.get("errors"))
	case fields.get("traceId") != nil && fields.get("localEndpoint") != nil:
		return p, errors.New("this is Zipkin JSON, and only OTLP JSON, Jaeger JSON and plain events can be imported")
	case fields.get("resourceSpans") != nil || fields.get("resourceLogs") != nil:
		return p, errors.New("this is not valid OTLP: its resources must be in an array")
	case fields.isEnvelope():
		text, when, rate = fields.get("data"), fields.get("time"), fields.get("samplerate")
		p.dataset = cmp.Or(c.Dataset, client.Text(fields.get("dataset")), c.fileDataset)
		isRow := fields.get("dataset") != nil && rate == nil
		if fields = membersOf(text); isRow {
			rate = fields.rowRate()
		}
	}
	if isBlank(when) {
		when = fields.time(c.TimeFields)
	}
	p.body = append(append(make([]byte, 0, len(text)+len(when)+len(`{"data":,"time":}`)), `{"data":`...), text...)
	if rate != nil {
		p.body = append(append(p.body, `,"samplerate":`...), rate...)
	}
	if isBlank(when) {
		p.untimed = 1
	} else {
		p.body = append(append(p.body, `,"time":`...), when...)
		p.times.add(timeOf(when))
	}
	p.body = append(p.body, '}')
	return p, nil
}
