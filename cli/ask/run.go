package ask

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/cli/client"
	"github.com/spanieldb/spaniel/cli/terminal"
)

// Format is how an answer is printed.
type Format uint8

// The formats.
const (
	Table Format = iota
	JSON
	CSV
)

const (
	defaultRows = 100
	// pageRows is the most that the server gives at once.
	pageRows = 10_000
)

// Question is a query, and how to print its answer.
type Question struct {
	Specification
	Dataset string
	// Rows asks for raw rows, and Series for groups by bucket of time.
	Rows, Series bool
	AllowPartial bool
	Format       Format
	Screen       terminal.Screen
}

// Outcome is what an answer says beside its data.
type Outcome struct {
	Warnings, Missing []string
	// Count is the number of rows or groups that have any data, and Limited is set if the limit may have left out more.
	Count   int
	Limited bool
	// Start and End bound the time range, in seconds since 1970.
	Start, End int64
	RowsRead   int
	Elapsed    time.Duration
}

// summary is what each reply has.
type summary struct {
	Warnings []string `json:"warnings"`
	Missing  []string `json:"missing"`
	Query    struct {
		Start int64 `json:"start_time"`
		End   int64 `json:"end_time"`
	} `json:"query"`
	Stats struct {
		RowsRead  int     `json:"rows_read"`
		ElapsedMs float64 `json:"elapsed_ms"`
	} `json:"stats"`
}

func (o *Outcome) add(s summary) {
	union := func(known, more []string) []string {
		return append(known, slices.DeleteFunc(more, func(note string) bool { return slices.Contains(known, note) })...)
	}
	o.Warnings, o.Missing = union(o.Warnings, s.Warnings), union(o.Missing, s.Missing)
	o.Start, o.End, o.RowsRead = s.Query.Start, s.Query.End, o.RowsRead+s.Stats.RowsRead
	o.Elapsed += time.Duration(s.Stats.ElapsedMs * float64(time.Millisecond))
}

// Ask prints the answer.
func (q *Question) Ask(ctx context.Context, server *client.Client, out io.Writer) (Outcome, error) {
	if q.Rows {
		return q.askRows(ctx, server, out)
	}
	return q.askGroups(ctx, server, out)
}

func (q *Question) post(ctx context.Context, server *client.Client, route string, parameters url.Values, spec Specification, reply any) ([]byte, error) {
	parameters.Set("allow_partial", strconv.FormatBool(q.AllowPartial))
	body, err := server.Do(ctx, client.Request{Path: route + url.PathEscape(q.Dataset) + "?" + parameters.Encode(), Body: spec.JSON()})
	if err == nil {
		if err = json.Unmarshal(body, reply, jsontext.AllowDuplicateNames(true)); err != nil {
			err = fmt.Errorf("the server's reply cannot be read: %w", err)
		}
	}
	return body, err
}

// entry is a group, a group in a bucket, or a row.
type entry struct {
	Time    string                    `json:"time"`
	Dataset string                    `json:"dataset"`
	Rows    int                       `json:"rows"`
	Data    map[string]jsontext.Value `json:"data"`
}

type period struct {
	Results []entry `json:"results"`
	Series  []entry `json:"series"`
}

func (q *Question) askGroups(ctx context.Context, server *client.Client, out io.Writer) (o Outcome, _ error) {
	var reply struct {
		summary
		Data struct {
			period
			Comparison *period `json:"comparison"`
		} `json:"data"`
	}
	body, err := q.post(ctx, server, "/1/query/", url.Values{"series": {strconv.FormatBool(q.Series)}}, q.Specification, &reply)
	if err != nil {
		return o, err
	}
	o.add(reply.summary)
	// The plan has the columns and their order, even if there is no group.
	plan, err := query.Parse(q.JSON(), query.Options{Now: time.Unix(o.End, 0)})
	if err != nil {
		return o, fmt.Errorf("the server took a query that this version does not: %w", err)
	}
	for _, group := range reply.Data.Results {
		o.Count += min(group.Rows, 1)
	}
	if o.Limited = len(plan.Breakdowns) > 0 && len(reply.Data.Results) == plan.Limit; q.Format == JSON {
		_, err = io.WriteString(out, terminal.SafeJSON(string(body)))
		return o, err
	}
	return o, q.write(out, groupSheet(plan, q.Series, &reply.Data.period, reply.Data.Comparison))
}

// askRows follows the cursor up to the limit. As JSON, each page is printed when it comes.
func (q *Question) askRows(ctx context.Context, server *client.Client, out io.Writer) (o Outcome, _ error) {
	limit, spec := defaultRows, maps.Clone(q.Specification)
	q.field("limit", &limit)
	var rows []entry
	for {
		if limit > pageRows {
			spec["limit"] = min(limit-o.Count, pageRows)
		}
		var page struct {
			summary
			Rows []jsontext.Value `json:"rows"`
			Next string           `json:"next"`
		}
		if _, err := q.post(ctx, server, "/1/rows/", url.Values{}, spec, &page); err != nil {
			return o, err
		}
		o.add(page.summary)
		o.Count, o.Limited, spec["cursor"] = o.Count+len(page.Rows), page.Next != "", page.Next
		var lines []byte
		for _, text := range page.Rows {
			var row entry
			if q.Format == JSON {
				lines = append(append(lines, text...), '\n')
			} else if err := json.Unmarshal(text, &row); err != nil {
				return o, fmt.Errorf("the server's reply cannot be read: %w", err)
			} else {
				rows = append(rows, row)
			}
		}
		if _, err := io.WriteString(out, terminal.SafeJSON(string(lines))); err != nil {
			return o, err
		} else if !o.Limited || o.Count >= limit {
			break
		}
	}
	if q.Format == JSON {
		return o, nil
	}
	var columns []string
	q.field("columns", &columns)
	return o, q.write(out, rowSheet(rows, columns, q.Format == Table))
}

func (q *Question) write(out io.Writer, s sheet) error {
	if q.Format == CSV {
		return s.writeCSV(out)
	}
	return s.writeTable(out, q.Screen)
}
