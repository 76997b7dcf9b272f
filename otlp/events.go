package otlp

import (
	"cmp"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spanieldb/spaniel/backend/event"
)

// Input of the Events API passes through pipelines as the log records of one scope. docs/sending.md describes the form.
const (
	eventsScope    = "spaniel.events"
	datasetKey     = "dataset"
	expandDepthKey = "expand_json_depth"
	definitionsKey = "definitions"
	maxExpandDepth = 10
)

// EventDataset is where events go, and how their fields are read.
type EventDataset struct {
	Name string
	// ExpandDepth is how many levels of an object become dotted names.
	ExpandDepth int
	// Definitions has, by Honeycomb's name of a role, the field that plays it in place of the usual one.
	Definitions map[string]string
}

// NewEvents makes a request for events. Each is a record whose attributes are its fields.
// If no time was sent with it, it has only an observed time.
func NewEvents(dataset EventDataset) (plog.Logs, plog.LogRecordSlice) {
	logs := plog.NewLogs()
	scope := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty()
	scope.Scope().SetName(eventsScope)
	settings := scope.Scope().Attributes()
	settings.PutStr(datasetKey, dataset.Name)
	settings.PutInt(expandDepthKey, int64(dataset.ExpandDepth))
	definitions := settings.PutEmptyMap(definitionsKey)
	for role, field := range dataset.Definitions {
		definitions.PutStr(role, field)
	}
	return logs, scope.LogRecords()
}

// SetEventRate gives an event its sample rate. It is the record's body, since any attribute may be one of the event's fields.
func SetEventRate(record plog.LogRecord, rate float64) { record.Body().SetDouble(rate) }

func readEventDataset(settings pcommon.Map) (dataset EventDataset) {
	if v, ok := settings.Get(datasetKey); ok {
		dataset.Name = cut(toValid(scalarText(v)), MaxDatasetBytes)
	}
	if v, ok := settings.Get(expandDepthKey); ok {
		dataset.ExpandDepth = int(min(max(v.Int(), 0), maxExpandDepth))
	}
	if v, ok := settings.Get(definitionsKey); ok && v.Type() == pcommon.ValueTypeMap {
		dataset.Definitions = map[string]string{}
		for role, field := range v.Map().All() {
			dataset.Definitions[role] = scalarText(field)
		}
	}
	return dataset
}

// flattenEvents gives each event a row of its own fields, and of whatever processors have put in its resource.
func (f *Flattener) flattenEvents(resource pcommon.Resource, scope plog.ScopeLogs, emit Emit) {
	dataset := readEventDataset(scope.Scope().Attributes())
	dataset.Name = cmp.Or(dataset.Name, datasetOf(resource))
	f.row.rebuilt = true
	f.beginOrigin(source{resource: resource, scope: pcommon.NewInstrumentationScope()}, dataset.Name)
	f.origin.hash ^= xxh3.HashString(event.Slug(dataset.Name))
	roles := f.traceRoles(dataset.Definitions)
	for _, record := range scope.LogRecords().All() {
		var trace string
		f.fit(f.origin.room, event.MaxFields, func() {
			f.beginRow()
			for key, v := range record.Attributes().All() {
				if key != "" {
					f.addColumns(f.columnOf(key), v, event.Own, event.Own, maxMapDepth-dataset.ExpandDepth)
				}
			}
			f.setEventRate(usableRate(cmp.Or(record.Body().Double(), f.origin.rate.rate)))
			trace = f.endEvent(record, roles)
		})
		emit(&f.batch, trace)
	}
}

// setEventRate leaves meta.sample_rate to an event that has such a field.
func (f *Flattener) setEventRate(rate float64) {
	if !f.isTaken(sampleRate) {
		f.setRate(rate)
	} else if rate > 1 {
		f.add(weight, event.FloatValue(rate), event.Builtin)
	}
}
