package jaeger

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spanieldb/spaniel/backend/engine"
	"github.com/spanieldb/spaniel/receiver/api"
)

var (
	v1Ignored          = []string{"prettyPrint"}
	v1SearchParameters = []string{"service", "operation", "tags", "tag", "start", "end", "limit", "minDuration", "maxDuration", "traceID", "raw"}
	// v1PageParameters mean nothing here. The UI passes on all that the address of its search page has.
	v1PageParameters = []string{
		"lookback", "span", "spanLinks", "view", "uiFind", "uiEmbed", "uiSearchHideGraph",
		"uiTimelineCollapseTitle", "uiTimelineHideMinimap", "uiTimelineHideSummary",
	}
)

const defaultSearchRange, defaultLookback = 48 * time.Hour, 24 * time.Hour

type v1Error struct {
	Code    int    `json:"code"`
	Message string `json:"msg"`
	TraceID string `json:"traceID,omitempty"`
}

// v1List writes a list in the envelope.
func v1List[T any](c *call, list []T, err error) error {
	if err != nil {
		return err
	}
	c.reply.text(`{"data":`).value(list)
	return c.v1Finish(len(list), nil)
}

func (c *call) v1Finish(total int, errors []v1Error) error {
	c.reply.text(`,"total":`).value(total).text(`,"limit":0,"offset":0,"errors":`).value(errors)
	return c.finish()
}

func (c *call) v1Services() error {
	services, err := c.services()
	return v1List(c, services, err)
}

func (c *call) v1Operations() error {
	operations, err := c.operations(c.required(serviceName...), "")
	return v1List(c, operations, err)
}

func (c *call) v1OperationNames() error {
	service, ok := strings.CutSuffix(c.request.PathValue("path"), "/operations")
	if !ok {
		return api.NewProblem(http.StatusNotFound, "there is no route GET "+c.request.URL.Path)
	}
	operations, err := c.operations(service, "")
	names := make([]string, len(operations))
	for i, o := range operations {
		names[i] = o.Name
	}
	return v1List(c, slices.Compact(names), err)
}

func (c *call) v1Dependencies() error {
	end := c.epoch(time.Now(), time.Millisecond, "endTs")
	lookback := c.integer(defaultLookback.Milliseconds(), math.MaxInt64/int64(time.Millisecond), "lookback")
	dependencies, err := c.dependencies(end.Add(-time.Duration(lookback)*time.Millisecond), end, c.text(serviceName...))
	return v1List(c, dependencies, err)
}

func (c *call) v1Trace() error {
	id := c.traceID("id", c.request.PathValue("id"))
	if c.err != nil {
		return c.err
	}
	found, err := c.v1Traces([]string{id})
	if err = cmp.Or(err, c.requireAny(found, "trace not found")); err != nil {
		return err
	}
	return c.v1Finish(0, nil)
}

// v1Traces writes the envelope up to the end of its data.
func (c *call) v1Traces(ids []string) (found map[string]bool, err error) {
	c.reply.text(`{"data":[`)
	if found, err = c.fetch(ids, nil, c.beginV1Trace); err == nil {
		c.reply.text("]")
	}
	return found, err
}

func (c *call) v1Search() error {
	if c.text("traceID") != "" {
		return c.v1TracesByID()
	}
	s := search{
		service: c.required("service"), operation: c.text("operation"), tags: c.tags("tags"), limit: c.limit("limit"),
		end: c.epoch(time.Now(), time.Microsecond, "end"), minDuration: c.duration("minDuration"), maxDuration: c.duration("maxDuration"),
	}
	s.start = c.epoch(s.end.Add(-defaultSearchRange), time.Microsecond, "start")
	for _, text := range c.values["tag"] {
		key, value, ok := strings.Cut(text, ":")
		if s.tags = append(s.tags, tag{key, value}); !ok {
			c.fail("tag", "must be KEY:VALUE")
		}
	}
	s.check(&c.parameters, []string{"end"}, []string{"maxDuration"}, "tags")
	ids, err := c.newest(s)
	if err == nil {
		_, err = c.v1Traces(ids)
	}
	if err != nil {
		return err
	}
	return c.v1Finish(0, nil)
}

// v1TracesByID lists as errors the traces that it does not find, beside the others.
func (c *call) v1TracesByID() error {
	var ids []string
	spelling := map[string]string{}
	for _, text := range c.values["traceID"] {
		if id := c.traceID("traceID", text); spelling[id] == "" {
			ids, spelling[id] = append(ids, id), text
		}
	}
	if len(ids) > engine.MaxTraces {
		c.fail("traceID", "may be given at most %d times", engine.MaxTraces)
	}
	if c.err != nil {
		return c.err
	}
	found, err := c.v1Traces(ids)
	if err != nil {
		return err
	}
	var errors []v1Error
	for _, id := range ids {
		if !found[id] {
			errors = append(errors, v1Error{http.StatusNotFound, fmt.Sprintf("trace %s was not found", id), spelling[id]})
		}
	}
	return c.v1Finish(0, errors)
}
