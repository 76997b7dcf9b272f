package events

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/xpdata"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/receiver/api"
)

const (
	maxEventBytes = 1 << 20
	// maxBatchEvents bounds the reply, which is many times as long as a batch of empty events.
	maxBatchEvents = 100_000
	// maxBatchValues bounds memory: a field or an array's item can be sent in one byte, and takes up to 100.
	maxBatchValues = 3_000_000
	maxNesting     = 100
)

// What refuses one event.
var (
	errTooLarge  = fmt.Errorf("the event is over the limit of %d bytes", maxEventBytes)
	errTooWide   = fmt.Errorf("the event has more than %d fields", event.MaxFields)
	errTooDeep   = fmt.Errorf("the event nests more than %d levels", maxNesting)
	errEmpty     = errors.New("the event has no fields")
	errNotObject = errors.New("the event must be an object")
	errType      = errors.New("the event has a msgpack extension other than a timestamp")
)

// decoder turns the events of one request into log records.
type decoder struct {
	reader
	now     pcommon.Timestamp
	records plog.LogRecordSlice
	values  int

	// The event being read.
	start   int
	refusal error
	width   int // the number of fields that the last event had
}

// readBatch gives, for each event, nil or why it was left out.
func (d *decoder) readBatch() (refusals []error, _ error) {
	if d.peek() != arrayShape {
		d.skip()
		return nil, errors.New(`a batch must be an array of objects such as {"data": {"name": "value"}}`)
	}
	for d.enter(); d.more(); {
		if refusals = append(refusals, d.readEvent(d.readEnvelope)); len(refusals) > maxBatchEvents || d.values > maxBatchValues {
			return nil, api.NewProblem(http.StatusRequestEntityTooLarge,
				fmt.Sprintf("the batch has more than %d events, or more than %d values in all", maxBatchEvents, maxBatchValues))
		}
	}
	return refusals, nil
}

// readEvent adds the record that read fills, unless it gives the reason to refuse it.
func (d *decoder) readEvent(read func(plog.LogRecord)) error {
	record := plog.NewLogRecord()
	record.SetObservedTimestamp(d.now)
	d.start, d.refusal = d.offset(), nil
	read(record)
	if d.checkSize(); record.Attributes().Len() == 0 {
		d.refuse(errEmpty)
	}
	if d.refusal == nil {
		record.MoveTo(d.records.AppendEmpty())
	}
	return d.refusal
}

// refuse keeps the first reason.
func (d *decoder) refuse(reason error) {
	if d.refusal == nil {
		d.refusal = reason
	}
}

func (d *decoder) checkSize() {
	if d.offset()-d.start > maxEventBytes {
		d.refuse(errTooLarge)
	}
}

// check refuses the event if a field that goes with it is wrong.
func (d *decoder) check(field string, err error) {
	if err != nil {
		d.refuse(fmt.Errorf("%.100s: %w", field, err))
	}
}

// enterObject steps into the next value if it is an object, and else skips it.
func (d *decoder) enterObject() bool {
	if d.peek() != objectShape {
		d.skip()
		return false
	}
	d.enter()
	return true
}

func (d *decoder) readEnvelope(record plog.LogRecord) {
	if !d.enterObject() {
		d.refuse(errNotObject)
		return
	}
	for d.more() {
		switch key := d.text(); strings.ToLower(key) {
		case "data":
			if record.Attributes().Len() > 0 {
				d.check(key, errors.New("is given twice"))
			}
			d.readFields(record)
		case "time":
			d.check(key, setTime(record, d.text()))
		case "samplerate":
			d.check(key, setRate(record, d.text()))
		default:
			d.skip()
			d.check(key, errors.New("is not one of data, time and samplerate"))
		}
	}
}

func (d *decoder) readFields(record plog.LogRecord) {
	if !d.enterObject() {
		d.refuse(errNotObject)
		return
	}
	var fields xpdata.MapBuilder
	fields.EnsureCapacity(d.width)
	d.readMembers(&fields, record.Attributes(), 0)
	if d.width = record.Attributes().Len(); d.width > event.MaxFields {
		d.refuse(errTooWide)
	}
	const maxGuess = 64 // so that wide events among narrow ones waste no memory
	d.width = min(d.width, maxGuess)
}

// readMembers reads the object that was entered.
func (d *decoder) readMembers(members *xpdata.MapBuilder, into pcommon.Map, depth int) {
	for d.more() {
		if key := d.text(); !d.skipsValue(depth) {
			d.readValue(members.AppendEmpty(key), depth)
		}
	}
	members.UnsafeIntoMap(into)
}

// skipsValue skips the next value if its event is refused, so that it takes no more memory.
func (d *decoder) skipsValue(depth int) bool {
	if d.checkSize(); depth > maxNesting {
		d.refuse(errTooDeep)
	}
	if d.refusal != nil {
		d.skip()
	}
	return d.refusal != nil
}

func (d *decoder) readValue(into pcommon.Value, depth int) {
	switch d.values++; d.peek() {
	case objectShape:
		d.enter()
		d.readMembers(new(xpdata.MapBuilder), into.SetEmptyMap(), depth+1)
	case arrayShape:
		items := into.SetEmptySlice()
		for d.enter(); d.more(); {
			if !d.skipsValue(depth + 1) {
				d.readValue(items.AppendEmpty(), depth+1)
			}
		}
	default:
		if !d.scalar(into) {
			d.refuse(errType)
		}
	}
}
