package importer

import (
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// Signal is a kind of thing that is imported.
type Signal uint8

// The signals.
const (
	Spans Signal = iota
	Logs
	Events
	signals
)

func (s Signal) noun() string { return [signals]string{"span", "log record", "event"}[s] }

// TimeRange covers some times. It is empty if First is 0.
type TimeRange struct{ First, Last pcommon.Timestamp }

// add leaves out the time 0, which stands for none.
func (r *TimeRange) add(t pcommon.Timestamp) {
	if t != 0 {
		r.First, r.Last = min(cmp.Or(r.First, t), t), max(r.Last, t)
	}
}

func (r *TimeRange) merge(other TimeRange) {
	r.add(other.First)
	r.add(other.Last)
}

// route is where a request goes.
type route struct {
	signal  Signal
	dataset string // of events
}

// parcel is a record, or a part of one, in the form that the server takes: an OTLP request in protobuf, or one item of a batch of events.
type parcel struct {
	route
	place place
	body  []byte
	count int
	// partial is set if the place has more than this.
	partial bool
	times   TimeRange
	// untimed is how many have no time of their own.
	untimed int
}

// converter turns records into parcels.
type converter struct {
	*Options
	fileDataset string
	warn        func(message string)
}

// convert gives a parcel for each run of items with one route.
func (c converter) convert(r record) ([]parcel, *problem) {
	var parcels []parcel
	for _, i := range r.items {
		p, err := c.convertItem(i)
		if err != nil {
			if i.list != "" {
				err = fmt.Errorf("%s: %w", i.name(), err)
			}
			return nil, new(r.problem(i.line, err))
		}
		if last := len(parcels) - 1; last >= 0 && parcels[last].route == p.route {
			joined := &parcels[last]
			joined.body, joined.count, joined.untimed = append(joined.body, p.body...), joined.count+p.count, joined.untimed+p.untimed
			joined.times.merge(p.times)
		} else if p.place = r.place; p.count > 0 {
			parcels = append(parcels, p)
		}
	}
	for i := range parcels {
		parcels[i].partial = len(parcels) > 1
	}
	return parcels, nil
}

func (c converter) convertItem(i item) (parcel, error) {
	if !utf8.Valid(i.text) {
		return parcel{}, errors.New("the text is not UTF-8; save the file as UTF-8, or as UTF-16 with a byte-order mark")
	}
	switch i.format {
	case otlpTraces, otlpLogs:
		return c.convertOTLP(i)
	case otlpMetrics:
		return parcel{}, errors.New("these are OTLP metrics, and Spaniel stores only traces and logs")
	case jaegerTraces:
		traces, err := fromJaeger(i.text)
		if err != nil {
			return parcel{}, err
		}
		return packTraces(traces)
	}
	return c.convertEvent(i.text)
}
