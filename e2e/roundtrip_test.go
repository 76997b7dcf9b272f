package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/sync/errgroup"

	"github.com/spanieldb/spaniel/internal/instance"
)

// spanForms has, by trace, each span with its resource and scope as protobuf. Attributes are in order of their keys.
type spanForms map[pcommon.TraceID][]string

func (forms spanForms) add(traces ptrace.Traces) {
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			alone, span := emptySpanUnder(resource, scope)
			for _, original := range scope.Spans().All() {
				original.CopyTo(span)
				sortAttributes(span.Attributes())
				for _, event := range span.Events().All() {
					sortAttributes(event.Attributes())
				}
				for _, link := range span.Links().All() {
					sortAttributes(link.Attributes())
				}
				form, _ := new(ptrace.ProtoMarshaler).MarshalTraces(alone) // it cannot fail
				forms[span.TraceID()] = append(forms[span.TraceID()], string(form))
			}
		}
	}
}

func emptySpanUnder(resource ptrace.ResourceSpans, scope ptrace.ScopeSpans) (ptrace.Traces, ptrace.Span) {
	traces := ptrace.NewTraces()
	resourceCopy := traces.ResourceSpans().AppendEmpty()
	resourceCopy.SetSchemaUrl(resource.SchemaUrl())
	resource.Resource().CopyTo(resourceCopy.Resource())
	sortAttributes(resourceCopy.Resource().Attributes())
	scopeCopy := resourceCopy.ScopeSpans().AppendEmpty()
	scopeCopy.SetSchemaUrl(scope.SchemaUrl())
	scope.Scope().CopyTo(scopeCopy.Scope())
	sortAttributes(scopeCopy.Scope().Attributes())
	return traces, scopeCopy.Spans().AppendEmpty()
}

func sortAttributes(attributes pcommon.Map) {
	values, sorted := maps.Collect(attributes.All()), pcommon.NewMap()
	if len(values) < attributes.Len() {
		return // a key is repeated, and sorting would hide the loss of one
	}
	sorted.EnsureCapacity(len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		values[key].MoveTo(sorted.PutEmpty(key))
	}
	sorted.MoveTo(attributes)
}

// readable gives the first of forms that others lacks, as JSON.
func readable(forms, others []string) string {
	for _, form := range forms {
		if !slices.Contains(others, form) {
			traces, _ := new(ptrace.ProtoUnmarshaler).UnmarshalTraces([]byte(form)) // add made it
			text, _ := new(ptrace.JSONMarshaler).MarshalTraces(traces)
			return string(text)
		}
	}
	return "none"
}

func (s *server) fetchTrace(id pcommon.TraceID) (ptrace.Traces, error) {
	reply, err := s.Call(s.t.Context(), http.MethodGet, instance.TracePath(id.String()), "")
	if err != nil {
		return ptrace.Traces{}, err
	}
	return traceOf(reply)
}

func traceOf(reply *instance.Reply) (ptrace.Traces, error) {
	var envelope struct{ Result json.RawMessage }
	if err := json.Unmarshal(reply.Body, &envelope); err != nil {
		return ptrace.Traces{}, err
	}
	return new(ptrace.JSONUnmarshaler).UnmarshalTraces(envelope.Result)
}

// requireTraces fetches every trace, which must have each distinct span that was sent, once, and no other.
func (s *server) requireTraces(sent spanForms) {
	s.t.Helper()
	require.NotEmpty(s.t, sent)
	var fetches errgroup.Group
	fetches.SetLimit(4)
	for id, forms := range sent {
		fetches.Go(func() error {
			trace, err := s.fetchTrace(id)
			if err != nil {
				return fmt.Errorf("trace %s: %w", id, err)
			}
			fetched := spanForms{}
			fetched.add(trace)
			want, got := slices.Compact(slices.Sorted(slices.Values(forms))), slices.Sorted(slices.Values(fetched[id]))
			if len(fetched) != 1 || !slices.Equal(want, got) {
				return fmt.Errorf("trace %s: %d distinct spans were sent and %d came back\nonly sent: %s\nonly fetched: %s",
					id, len(want), trace.SpanCount(), readable(want, got), readable(got, want))
			}
			return nil
		})
	}
	require.NoError(s.t, fetches.Wait())
}
