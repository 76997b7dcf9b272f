package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"
)

// convertOTLP ignores unknown fields, as OTLP says to, but not in silence.
func (c converter) convertOTLP(i item) (parcel, error) {
	p, strictErr := decodeResource(i, true)
	if strictErr == nil {
		return p, nil
	}
	p, err := decodeResource(i, false)
	if err != nil {
		return p, explainOTLP(err)
	}
	unknown, _ := splitOTLPError(strictErr)
	if p.count == 0 {
		return p, fmt.Errorf("it has no %s where OTLP 1 has them, but an %s", p.signal.noun()+"s", unknown)
	}
	c.warn("the " + unknown + " is not part of OTLP, and is left out")
	return p, nil
}

func decodeResource(i item, strict bool) (parcel, error) {
	request := func(key string) []byte { return slices.Concat([]byte(`{"`+key+`":[`), i.text, []byte("]}")) }
	if i.format == otlpLogs {
		logs, err := (&plog.JSONUnmarshaler{DisallowUnknownFields: strict}).UnmarshalLogs(request("resourceLogs"))
		if err != nil {
			return parcel{}, err
		}
		return packLogs(logs)
	}
	traces, err := (&ptrace.JSONUnmarshaler{DisallowUnknownFields: strict}).UnmarshalTraces(request("resourceSpans"))
	if err != nil {
		return parcel{}, err
	}
	return packTraces(traces)
}

// splitOTLPError takes apart "FUNCTION: CAUSE, error found in #N byte of ...|TEXT|..., bigger context ...|MORE TEXT|...".
func splitOTLPError(err error) (cause, near string) {
	cause, rest, _ := strings.Cut(err.Error(), ", error found in #")
	_, near, _ = strings.Cut(rest, "bigger context ...|")
	_, plain, _ := strings.Cut(cause, ": ")
	return cmp.Or(plain, cause), strings.Join(strings.Fields(strings.TrimSuffix(near, "|...")), " ")
}

func explainOTLP(err error) error {
	cause, near := splitOTLPError(err)
	if strings.Contains(err.Error(), "ID.UnmarshalJSONIter") {
		cause = "a trace id must be 32 hex digits, and a span id 16"
	}
	if near == "" {
		return errors.New("this is not valid OTLP: " + cause)
	}
	return fmt.Errorf("this is not valid OTLP: %s, near `%s`", cause, near)
}

func packTraces(traces ptrace.Traces) (p parcel, err error) {
	p.signal, p.count = Spans, traces.SpanCount()
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				if p.times.add(span.StartTimestamp()); span.StartTimestamp() == 0 {
					p.untimed++
					continue
				}
				for _, event := range span.Events().All() {
					p.times.add(event.Timestamp())
				}
			}
		}
	}
	p.body, err = new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	return p, err
}

func packLogs(logs plog.Logs) (p parcel, err error) {
	p.signal, p.count = Logs, logs.LogRecordCount()
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				when := cmp.Or(record.Timestamp(), record.ObservedTimestamp())
				if p.times.add(when); when == 0 {
					p.untimed++
				}
			}
		}
	}
	p.body, err = new(plog.ProtoMarshaler).MarshalLogs(logs)
	return p, err
}

// itemPath is the numbers of the fields that lead from a request to a resource, a scope, and a span or log record.
var itemPath = []protowire.Number{1, 2, 2}

// halve splits an OTLP parcel of two or more items. Each keeps its resource and scope.
func (p parcel) halve() []parcel {
	first, second, wanted := p, p, p.count/2
	first.count, second.count, second.untimed = wanted, p.count-wanted, 0
	first.partial, second.partial = true, true
	first.body, second.body = divide(p.body, itemPath, &wanted)
	return []parcel{first, second}
}

// divide puts the next wanted items below a well-formed message in one copy of it, and the others in a second. A copy with none is nil.
func divide(message []byte, path []protowire.Number, wanted *int) (first, second []byte) {
	if len(path) == 0 {
		if message = slices.Clip(message); *wanted == 0 {
			return nil, message
		}
		*wanted--
		return message, nil
	}
	var halves [2][]byte
	var shared []byte
	for len(message) > 0 {
		number, _, size := protowire.ConsumeField(message)
		field := message[:size]
		if message = message[size:]; number != path[0] {
			shared = append(shared, field...)
			continue
		}
		child, _ := protowire.ConsumeBytes(field[protowire.SizeTag(number):])
		a, b := divide(child, path[1:], wanted)
		for i, part := range [2][]byte{a, b} {
			if part != nil {
				halves[i] = protowire.AppendBytes(protowire.AppendTag(halves[i], number, protowire.BytesType), part)
			}
		}
	}
	for i := range halves {
		if halves[i] != nil {
			halves[i] = append(halves[i], shared...)
		}
	}
	return halves[0], halves[1]
}
