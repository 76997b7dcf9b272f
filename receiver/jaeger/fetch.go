package jaeger

import (
	"cmp"
	"errors"
	"net/http"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/backend/engine"
	"github.com/spanieldb/spaniel/backend/scan"
	"github.com/spanieldb/spaniel/otlp"
	"github.com/spanieldb/spaniel/receiver/api"
)

// traceWriter writes one trace, which it is given in pieces.
type traceWriter interface {
	// add tells keep of the memory that it holds until end.
	add(piece ptrace.Traces, keep func(bytes int) error) error
	end()
}

// fetch streams the spans of traces, in the order of the ids, each to the writer that begin gives for it.
// It reports which were found. Unless columns is nil, the spans have only those.
func (c *call) fetch(ids, columns []string, begin func(id string) traceWriter) (found map[string]bool, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	ctx := c.request.Context()
	traces, err := c.engine.Traces(ctx, ids, columns, c.allowPartial)
	if err != nil {
		return nil, explain(err)
	}
	defer traces.Close(ctx)
	var writer traceWriter
	kept := 0
	charge := func(bytes int) error { return cmp.Or(traces.Charge(bytes), ctx.Err()) }
	keep := func(bytes int) error {
		kept += bytes
		return charge(bytes)
	}
	end := func() {
		if writer != nil {
			writer.end()
			_ = keep(-kept) // the next charge meets any error again
		}
	}
	found = map[string]bool{}
	err = traces.EachPage(ctx, func(page scan.Page) error {
		return otlp.Rebuild(page, traces.Ranks, charge, func(piece ptrace.Traces) error {
			if id := hexTraceID(piece.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).TraceID()); !found[id] {
				end()
				found[id], writer = true, begin(id)
			}
			return cmp.Or(writer.add(piece, keep), c.reply.err)
		})
	})
	if err != nil {
		return nil, explain(err)
	}
	end()
	c.noteMissing(traces.Missing)
	return found, nil
}

// explain replaces advice that is meant for those who write query specifications.
func explain(err error) error {
	if errors.Is(err, engine.ErrTooLarge) {
		return api.NewProblem(http.StatusUnprocessableEntity, "the answer is too large: "+err.Error())
	}
	return err
}

// requireAny is an error if no trace was found, and none can be in what is missing.
func (c *call) requireAny(found map[string]bool, message string) error {
	if len(found) == 0 && len(c.missing) == 0 {
		return api.NewProblem(http.StatusNotFound, message)
	}
	return nil
}

// unknownService is the name of a service that gives none.
const unknownService = "unknown_service"

func serviceOf(resource pcommon.Resource) string {
	if name, ok := resource.Attributes().Get(serviceColumn); ok {
		return cmp.Or(name.AsString(), unknownService)
	}
	return unknownService
}
