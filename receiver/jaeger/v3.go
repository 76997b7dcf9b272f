package jaeger

import (
	"bytes"
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/otlp"
)

// The parameters of a search, each with all of its spellings.
var (
	v3Service     = []string{"query.serviceName", "query.service_name"}
	v3Operation   = []string{"query.operationName", "query.operation_name", "query.span_name"}
	v3Start       = []string{"query.startTimeMin", "query.start_time_min"}
	v3End         = []string{"query.startTimeMax", "query.start_time_max"}
	v3MinDuration = []string{"query.durationMin", "query.duration_min"}
	v3MaxDuration = []string{"query.durationMax", "query.duration_max"}
	v3Limit       = []string{"query.searchDepth", "query.search_depth", "query.numTraces", "query.num_traces"}

	v3SearchParameters = slices.Concat(v3Service, v3Operation, v3Start, v3End, v3MinDuration, v3MaxDuration, v3Limit,
		[]string{"query.attributes", "query.rawTraces", "query.raw_traces"})
)

// v3List writes a reply of one field.
func (c *call) v3List(name string, list any, err error) error {
	if err != nil {
		return err
	}
	c.reply.text("{").value(name).text(":").value(list)
	return c.finish()
}

func (c *call) v3Services() error {
	services, err := c.services()
	return c.v3List("services", services, err)
}

func (c *call) v3Operations() error {
	operations, err := c.operations(c.required(serviceName...), "internal")
	return c.v3List("operations", operations, err)
}

func (c *call) v3Dependencies() error {
	type dependency struct {
		Parent string `json:"parent"`
		Child  string `json:"child"`
		Calls  uint64 `json:"callCount,string"`
	}
	start, end := c.moment(startTime...), c.moment(endTime...)
	if name, _ := c.find(endTime); !end.After(start) {
		c.fail(name, "must be after the start")
	}
	found, err := c.dependencies(start, end, "")
	dependencies := make([]dependency, len(found))
	for i, d := range found {
		dependencies[i] = dependency(d)
	}
	return c.v3List("dependencies", dependencies, err)
}

func (c *call) v3Trace() error {
	id := c.traceID("id", c.request.PathValue("id"))
	if c.err != nil {
		return c.err
	}
	return c.v3Traces([]string{id}, "trace "+id+" was not found")
}

func (c *call) v3Search() error {
	ids, err := c.v3Find()
	if err != nil {
		return err
	}
	return c.v3Traces(ids, "no trace was found")
}

func (c *call) v3Summaries() error {
	ids, err := c.v3Find()
	if err != nil {
		return err
	}
	c.reply.text(`{"summaries":[`)
	if _, err := c.fetch(ids, otlp.OutlineColumns, c.beginSummary); err != nil {
		return err
	}
	c.reply.text("]")
	return c.finish()
}

func (c *call) v3Find() ([]string, error) {
	s := search{
		service: c.text(v3Service...), operation: c.text(v3Operation...), tags: c.tags("query.attributes"),
		start: c.moment(v3Start...), end: c.moment(v3End...), limit: c.limit(v3Limit...),
		minDuration: c.duration(v3MinDuration...), maxDuration: c.duration(v3MaxDuration...),
	}
	s.check(&c.parameters, v3End, v3MaxDuration, "query.attributes")
	return c.newest(s)
}

// v3Traces writes traces as one OTLP request.
func (c *call) v3Traces(ids []string, notFound string) error {
	c.reply.text(`{"result":{`)
	found, err := c.fetch(ids, nil, func(string) traceWriter { return v3Trace{&c.reply} })
	if err = cmp.Or(err, c.requireAny(found, notFound)); err != nil {
		return err
	}
	if len(found) > 0 {
		c.reply.text("]")
	}
	c.reply.text("}")
	return c.finish()
}

// v3Trace adds the resources of each piece to one list, which the first piece of the reply opens.
type v3Trace struct{ reply *reply }

func (t v3Trace) add(piece ptrace.Traces, _ func(bytes int) error) error {
	text, err := new(ptrace.JSONMarshaler).MarshalTraces(piece)
	if err != nil {
		return err
	}
	opening, closing := bytes.IndexByte(text, '['), bytes.LastIndexByte(text, ']')
	if t.reply.last == '{' {
		t.reply.text(`"resourceSpans":[`)
	}
	t.reply.item().write(text[opening+1 : closing])
	return nil
}

func (v3Trace) end() {}
