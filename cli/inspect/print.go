package inspect

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/spanieldb/spaniel/cli/terminal"
)

// WriteJSON prints the whole report.
func (r *Report) WriteJSON(out io.Writer) error {
	text, err := json.Marshal(r, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.WithIndent("  "))
	if err == nil {
		_, err = fmt.Fprintln(out, terminal.SafeJSON(string(text)))
	}
	return err
}

// WriteTables prints the segments, their columns and their sums, but not the damage.
func (r *Report) WriteTables(out io.Writer, screen terminal.Screen) error {
	var total Segment
	var segments, columns [][]terminal.Cell
	for _, s := range r.Segments {
		total.Rows, total.Bytes = total.Rows+s.Rows, total.Bytes+s.Bytes
		state := terminal.Cell{Text: "ok", Style: terminal.Green}
		if s.Damaged {
			state = terminal.Cell{Text: "DAMAGED", Style: terminal.Red}
		}
		segments = append(segments, []terminal.Cell{state, count(s.Rows), count(s.Blocks), size(s.Bytes), moment(s.First), moment(s.Last), {Text: s.Path}})
	}
	perRow := func(bytes int64) string { return fmt.Sprintf("%.2f", float64(bytes)/float64(max(total.Rows, 1))) }
	shares := func(bytes int64) []terminal.Cell {
		return []terminal.Cell{size(bytes), {Text: fmt.Sprintf("%.1f%%", 100*float64(bytes)/float64(max(total.Bytes, 1))), Number: true}, {Text: perRow(bytes), Number: true}}
	}
	rest := total.Bytes
	for _, c := range r.Columns {
		rest -= c.Bytes
		columns = append(columns, slices.Concat([]terminal.Cell{{Text: c.title()}, {Text: strings.Join(c.Types, ",")}}, shares(c.Bytes),
			[]terminal.Cell{count(c.Entries), size(c.DictionaryBytes), size(c.BloomBytes), {Text: c.encodings()}}))
	}
	header := []string{"column", "types", "size", "share", "B/row", "entries", "dictionary", "bloom", "blocks by encoding"}
	others := make([]terminal.Cell, len(header))
	copy(others, append([]terminal.Cell{{Text: "(seconds, footers, and what cannot be read)"}, {}}, shares(rest)...))
	if len(r.Damage) == 0 {
		others[0].Text = "(seconds and footers)"
	}
	err := terminal.WriteTable(out, screen, header, append(columns, others))
	fmt.Fprintln(out)
	screen.Width = 0 // a path is of no use cut
	err = errors.Join(err, terminal.WriteTable(out, screen, []string{"state", "rows", "blocks", "size", "from", "to", "segment"}, segments))
	fmt.Fprintf(out, "\n%s with %s in %s: %s bytes a row.\n",
		terminal.Count(len(r.Segments), "segment"), terminal.Count(total.Rows, "row"), size(total.Bytes).Text, perRow(total.Bytes))
	return err
}

func (c *Column) title() string {
	if c.Hidden {
		return c.Name + " (hidden)"
	}
	return c.Name
}

func (c *Column) encodings() string {
	names := slices.Sorted(maps.Keys(c.Encodings))
	for i, name := range names {
		names[i] = fmt.Sprintf("%d %s", c.Encodings[name], name)
	}
	return strings.Join(names, ", ")
}

func count(n int) terminal.Cell { return terminal.Cell{Text: humanize.Comma(int64(n)), Number: true} }

func size(bytes int64) terminal.Cell {
	return terminal.Cell{Text: humanize.IBytes(uint64(max(bytes, 0))), Number: true}
}

func moment(t time.Time) terminal.Cell {
	if t.IsZero() {
		return terminal.Cell{}
	}
	return terminal.Cell{Text: t.Format(time.RFC3339)}
}
