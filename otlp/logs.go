package otlp

import (
	"cmp"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spanieldb/spaniel/backend/event"
)

// Logs flattens every log record, also those of NewEvents. None is refused.
func (f *Flattener) Logs(logs plog.Logs, emit Emit) Stats {
	f.beginRequest()
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			if scope.Scope().Name() == eventsScope {
				f.flattenEvents(resource.Resource(), scope, emit)
				continue
			}
			if f.row.rebuilt = false; scope.LogRecords().Len() > 0 {
				f.beginOrigin(source{resource.Resource(), scope.Scope(), resource.SchemaUrl(), scope.SchemaUrl(), "log"}, datasetOf(resource.Resource()))
			}
			for _, record := range scope.LogRecords().All() {
				var trace string
				f.fit(f.origin.room, maxRowFields, func() { trace = f.addLog(record) })
				emit(&f.batch, trace)
			}
		}
	}
	return f.stats
}

// severities has the name of each four severity numbers, from 1.
var severities = [...]string{"trace", "debug", "info", "warn", "error", "fatal"}

func (f *Flattener) addLog(record plog.LogRecord) (trace string) {
	traceBytes, span := record.TraceID(), record.SpanID()
	f.beginRow()
	level, number := "unspecified", int(record.SeverityNumber())
	if number >= 1 && number <= 4*len(severities) {
		level = severities[(number-1)/4]
	}
	f.setLabel(severity, level)
	f.set(severityCode, event.IntValue(int64(number)))
	f.setTextIfAny(severityText, record.SeverityText())
	f.set(logFlags, event.IntValue(int64(record.Flags())))
	f.setTextIfAny(eventName, record.EventName())
	f.setLabel(parentID, f.hexID(span[:]))
	if trace = f.hexID(traceBytes[:]); trace != "" {
		f.setLabel(traceID, trace)
		f.setLabel(annotationType, spanEventType)
		f.setTextIfAny(rowName, record.EventName())
	}
	rate := findRate(record.Attributes(), event.Own).or(f.origin.rate)
	f.setRate(rate.rate)
	if body := f.queryValue(logBody, record.Body()); body.Kind() != event.Null {
		f.set(logBody, body)
	}
	f.addAttributes(record.Attributes(), event.Own, rate.keyAt(event.Own))
	f.addEntries(logBody, record.Body(), event.Own, event.Derived, 0)
	f.endRow(event.Loose, uint64(cmp.Or(record.Timestamp(), record.ObservedTimestamp())))
	return trace
}
