package otlp

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata/entity"

	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/record"
)

const (
	serviceKey     = "service.name"
	unknownService = "unknown_service"
	// MaxDatasetBytes bounds the name of a dataset.
	MaxDatasetBytes = 1024
	// maxOriginFields leaves room in a row for its built-ins.
	maxOriginFields = event.MaxFields - 50
	// maxRowFields leaves room for meta.truncated.
	maxRowFields = event.MaxFields - 1
)

// origin is the resource and scope of the rows that are being built.
type origin struct {
	number    uint64
	fields    []event.Field
	levels    []event.Role // by field
	hidden    int          // how many of the fields are
	truncated []string
	hash      uint64
	bound     int // record.Bound of the fields
	room      int // what the dataset's name leaves of maxBytes
	rate      rateAttribute
}

// source is a resource and a scope as OTLP has them.
type source struct {
	resource                    pcommon.Resource
	scope                       pcommon.InstrumentationScope
	resourceSchema, scopeSchema string
	signal                      string
}

var instrumentationPrefixes = []string{
	"io.opentelemetry", "opentelemetry.instrumentation", "OpenTelemetry.Instrumentation", "OpenTelemetry::Instrumentation",
	"go.opentelemetry.io/contrib/instrumentation", "@opentelemetry/instrumentation",
	"github.com/open-telemetry/opentelemetry-collector", "@honeycombio/",
}

// beginOrigin makes s the origin of the rows that follow. It may take half of what one Emit may.
func (f *Flattener) beginOrigin(s source, dataset string) {
	f.origin = origin{number: f.row.number + 1}
	rate := findRate(s.scope.Attributes(), event.Scope).or(findRate(s.resource.Attributes(), event.Resource))
	f.fit(f.maxBytes/2-MaxDatasetBytes, maxOriginFields, func() {
		f.beginRow()
		f.setLabel(signalType, s.signal)
		f.setTextIfAny(libraryName, s.scope.Name())
		f.setTextIfAny(libraryVersion, s.scope.Version())
		f.setTextIfAny(resourceSchema, s.resourceSchema)
		f.setTextIfAny(scopeSchema, s.scopeSchema)
		if slices.ContainsFunc(instrumentationPrefixes, func(prefix string) bool { return strings.HasPrefix(s.scope.Name(), prefix) }) {
			f.set(instrumentation, event.BoolValue(true))
		}
		f.hide(droppedOfScope, s.scope.DroppedAttributesCount())
		f.hide(droppedOfResource, s.resource.DroppedAttributesCount())
		f.hideEntities(s.resource)
		f.addAttributes(s.scope.Attributes(), event.Scope, rate.key)
		f.addAttributes(s.resource.Attributes(), event.Resource, rate.key)
		f.placeDisplaced()
		f.batch.Rows = append(f.batch.Rows, event.Row{Fields: f.fields})
	})

	o := &f.origin
	o.fields, o.levels, o.truncated, o.rate = slices.Clone(f.fields), slices.Clone(f.row.levels), slices.Clone(f.row.truncated), rate
	for i, field := range o.fields {
		state := &f.names.states[field.Name]
		state.origin, state.inOrigin = o.number, i
		if event.IsHidden(f.names.list[field.Name]) {
			o.hidden++
		}
	}
	o.hash, o.bound, o.room = f.hashFields(o.fields), record.Bound(&f.batch, o.fields), f.maxBytes-len(dataset)
	f.batch.Origins = append(f.batch.Origins, event.Origin{Dataset: dataset, Fields: o.fields})
}

func datasetOf(resource pcommon.Resource) string {
	var service string
	if v, ok := resource.Attributes().Get(serviceKey); ok {
		service = scalarText(v)
	}
	if service == "" || strings.HasPrefix(service, unknownService) {
		return unknownService
	}
	return cut(toValid(service), MaxDatasetBytes)
}

func (f *Flattener) hideEntities(resource pcommon.Resource) {
	var stored []byte
	for _, ref := range entity.ResourceEntityRefs(resource).All() {
		stored = encoding.AppendText(encoding.AppendText(stored, toValid(ref.SchemaUrl())), toValid(ref.Type()))
		for _, keys := range [...]pcommon.StringSlice{ref.IdKeys(), ref.DescriptionKeys()} {
			stored = encoding.AppendCount(stored, keys.Len())
			for _, key := range keys.All() {
				stored = encoding.AppendText(stored, toValid(key))
			}
		}
	}
	if len(stored) > f.limits.valueBytes {
		f.noteTruncated(builtinNames[hiddenEntities])
	} else if len(stored) > 0 && f.row.rebuilt {
		f.add(hiddenEntities, event.StringValue(encoding.AsString(stored)), event.Builtin)
	}
}

func readEntities(r *encoding.Reader, resource pcommon.Resource) {
	for r.Len() > 0 {
		ref := entity.ResourceEntityRefs(resource).AppendEmpty()
		ref.SetSchemaUrl(r.Text())
		ref.SetType(r.Text())
		for _, keys := range [...]pcommon.StringSlice{ref.IdKeys(), ref.DescriptionKeys()} {
			for range r.Count() {
				keys.Append(r.Text())
			}
		}
	}
}
