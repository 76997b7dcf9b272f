package importer

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/spanieldb/spaniel/cli/client"
	"github.com/spanieldb/spaniel/receiver/events"
)

// TimeFields are the usual names of an event's time. The first that it has counts.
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
		if isBlank(when) {
			fields = membersOf(text)
		}
	}
	for _, name := range c.TimeFields {
		if isBlank(when) {
			when = fields.get(name)
		}
	}
	p.body = append(append(make([]byte, 0, len(text)+len(when)+len(`{"data":,"time":}`)), `{"data":`...), text...)
	if rate != nil {
		p.body = append(append(p.body, `,"samplerate":`...), rate...)
	}
	if isBlank(when) {
		p.untimed = 1
	} else {
		p.body = append(append(p.body, `,"time":`...), when...)
		at, _ := events.ParseTime(strings.TrimSpace(client.Text(when))) // the server says what is wrong with it
		p.times.add(at)
	}
	p.body = append(p.body, '}')
	return p, nil
}
