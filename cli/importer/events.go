package importer

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spanieldb/spaniel/cli/client"
)

// TimeFields are the usual names of an event's time. The first that it has counts.
var TimeFields = []string{"timestamp", "@timestamp", "Timestamp", "time", "ts"}

// members are those of a JSON object.
type members map[string]jsontext.Value

// membersOf gives none for a value that is not an object.
func membersOf(object []byte) (m members) {
	_ = json.Unmarshal(object, &m, lenient...)
	return m
}

// isEnvelope reports whether an object is an item of the Batch API or a row of a query, which have the fields under "data".
func (m members) isEnvelope() bool {
	for key := range m {
		if key != "data" && key != "time" && key != "samplerate" && key != "dataset" {
			return false
		}
	}
	return m["data"].Kind() == '{'
}

// convertEvent passes an event's fields on as they are written, so that its numbers stay exact.
func (c converter) convertEvent(text []byte) (parcel, error) {
	p, fields := parcel{route: route{Events, cmp.Or(c.Dataset, c.fileDataset)}, count: 1}, membersOf(text)
	var when, rate jsontext.Value
	switch {
	case fields["errors"] != nil && fields["data"] != nil && fields["total"] != nil && fields["offset"] != nil:
		return p, fmt.Errorf("this reply of Jaeger's API has no traces, and its errors are %.200s", fields["errors"])
	case fields["traceId"] != nil && fields["localEndpoint"] != nil:
		return p, errors.New("this is Zipkin JSON, and only OTLP JSON, Jaeger JSON and plain events can be imported")
	case fields.isEnvelope():
		text, when, rate = fields["data"], fields["time"], fields["samplerate"]
		p.dataset = cmp.Or(c.Dataset, client.Text(fields["dataset"]), c.fileDataset)
		if client.Text(when) == "" {
			fields = membersOf(text)
		}
	}
	for _, name := range c.TimeFields {
		if client.Text(when) == "" {
			when = fields[name]
		}
	}
	p.body = append(append(make([]byte, 0, len(text)+len(when)+len(`{"data":,"time":}`)), `{"data":`...), text...)
	if rate != nil {
		p.body = append(append(p.body, `,"samplerate":`...), rate...)
	}
	if client.Text(when) == "" {
		p.untimed = 1
	} else {
		p.body = append(append(p.body, `,"time":`...), when...)
		if at, err := time.Parse(time.RFC3339, client.Text(when)); err == nil {
			p.times.add(pcommon.NewTimestampFromTime(at))
		}
	}
	p.body = append(p.body, '}')
	return p, nil
}
