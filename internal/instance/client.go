package instance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// The content types of OTLP over HTTP.
const (
	Protobuf = "application/x-protobuf"
	JSON     = "application/json"
)

// Client calls one collector's HTTP ports. It is safe for concurrent use.
type Client struct {
	Ports Ports
	http  *http.Client
}

func newClient(ports Ports) Client {
	return Client{ports, &http.Client{Timeout: 2 * time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 16}}}
}

// Reply is a whole HTTP reply. One whose status is not 200 is also given as the error.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

func (r *Reply) Error() string { return fmt.Sprintf("status %d: %s", r.Status, r.Body) }

// OTLPURL is the URL of a path on the OTLP/HTTP port.
func (c Client) OTLPURL(path string) string { return "http://" + Address(c.Ports.HTTP) + path }

// QueryURL is the URL of a path on the query port.
func (c Client) QueryURL(path string) string { return "http://" + Address(c.Ports.Query) + path }

// Do makes a request. The reply is nil only if none came.
func (c Client) Do(ctx context.Context, method, url string, header http.Header, body []byte) (*Reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header, request.Host = header, header.Get("Host")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	reply := &Reply{Status: response.StatusCode, Header: response.Header}
	reply.Body, err = io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	} else if reply.Status != http.StatusOK {
		return reply, reply
	}
	return reply, nil
}

// Call makes a request of the query port.
func (c Client) Call(ctx context.Context, method, path, body string) (*Reply, error) {
	return c.Do(ctx, method, c.QueryURL(path), http.Header{"Content-Type": {JSON}}, []byte(body))
}

// Export posts an encoded OTLP request for a signal, such as "traces".
func (c Client) Export(ctx context.Context, signal, contentType string, request []byte) error {
	_, err := c.Do(ctx, http.MethodPost, c.OTLPURL("/v1/"+signal), http.Header{"Content-Type": {contentType}}, request)
	return err
}

// SendTraces returns nil once the spans are acknowledged.
func (c Client) SendTraces(ctx context.Context, traces ptrace.Traces) error {
	request, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	if err != nil {
		return err
	}
	return c.Export(ctx, "traces", Protobuf, request)
}

// SendLogs returns nil once the records are acknowledged.
func (c Client) SendLogs(ctx context.Context, logs plog.Logs) error {
	request, err := new(plog.ProtoMarshaler).MarshalLogs(logs)
	if err != nil {
		return err
	}
	return c.Export(ctx, "logs", Protobuf, request)
}

// Group is one result of a query: its breakdowns and calculations by name.
type Group map[string]any

// QueryPath is the route that gives a query's totals.
func QueryPath(dataset string) string { return "/1/query/" + dataset + "?series=false" }

// Query gives the groups that a query specification finds in a dataset.
func (c Client) Query(ctx context.Context, dataset, specification string) ([]Group, error) {
	reply, err := c.Call(ctx, http.MethodPost, QueryPath(dataset), specification)
	if err != nil {
		return nil, err
	}
	return reply.Groups()
}

// Groups reads the reply to a query.
func (r *Reply) Groups() (groups []Group, err error) {
	var answer struct {
		Data struct{ Results []struct{ Data Group } }
	}
	err = json.Unmarshal(r.Body, &answer)
	for _, result := range answer.Data.Results {
		groups = append(groups, result.Data)
	}
	return groups, err
}

// TracePath is the route that gives a trace.
func TracePath(id string) string { return "/api/v3/traces/" + id }

// FlushPath is the route that seals, merges and uploads all that a node was sent.
const FlushPath = "/1/admin/flush"
