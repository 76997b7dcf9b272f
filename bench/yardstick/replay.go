package main

import (
	"encoding/binary"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of OTLP's protobuf fields.
const (
	resourceSpansField, scopeSpansField, spansField = 1, 2, 2
	traceIDField, startField, endField, eventsField = 1, 7, 8, 11
	eventTimeField                                  = 1
)

// replayShift puts replayed spans before the range of every query, and before the day that CONCURRENCY looks back.
const replayShift = 3 * day * 1e9

// asNewSpans gives the spool's spans over and over until done, each time in new traces of an earlier day.
// It changes the protobuf in place, since generating spans would take a core from Spaniel.
func (s *spool) asNewSpans(done func() bool) iter.Seq[parcel] {
	return func(yield func(parcel) bool) {
		for lap := uint64(1); ; lap++ {
			for p := range s.parcels() {
				if p.path != tracesPath {
					continue
				}
				if renewSpans(p.body, mix(lap)); done() || !yield(p) {
					return
				}
			}
		}
	}
}

func renewSpans(request []byte, salt uint64) {
	add := func(field []byte, n uint64) {
		binary.LittleEndian.PutUint64(field, binary.LittleEndian.Uint64(field)+n)
	}
	earlier := func(time []byte) { add(time, 1<<64-replayShift) }
	renew := func(span []byte) {
		for number, value := range fields(span) {
			switch number {
			case traceIDField:
				add(value, salt)
			case startField, endField:
				earlier(value)
			case eventsField:
				within(value, earlier, eventTimeField)
			}
		}
	}
	within(request, renew, resourceSpansField, scopeSpansField, spansField)
}

// within visits each value at a path of field numbers.
func within(message []byte, visit func([]byte), path ...protowire.Number) {
	if len(path) == 0 {
		visit(message)
		return
	}
	for number, value := range fields(message) {
		if number == path[0] {
			within(value, visit, path[1:]...)
		}
	}
}

// fields gives the bytes of each value of a valid message, without its length.
func fields(message []byte) iter.Seq2[protowire.Number, []byte] {
	return func(yield func(protowire.Number, []byte) bool) {
		for len(message) > 0 {
			number, kind, tagSize := protowire.ConsumeTag(message)
			end := tagSize + protowire.ConsumeFieldValue(number, kind, message[tagSize:])
			value := message[tagSize:end]
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			if message = message[end:]; !yield(number, value) {
				return
			}
		}
	}
}
