package ask

import (
	"encoding/csv"
	"io"

	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/cli/client"
	"github.com/spanieldb/spaniel/cli/terminal"
	"github.com/spanieldb/spaniel/receiver/honeycomb"
)

// csvCell is safe in a spreadsheet and in a terminal.
func csvCell(text string) string {
	return terminal.SafeLines(honeycomb.CSVCell(event.StringValue(text)))
}

func (s sheet) writeCSV(out io.Writer) error {
	w, record := csv.NewWriter(out), make([]string, len(s.header))
	for i, title := range s.header {
		record[i] = csvCell(title)
	}
	_ = w.Write(record) // Error gives any fault
	for values := range s.rows {
		for i, value := range values {
			if value.Kind() == '0' {
				record[i] = plainNumber(value)
			} else {
				record[i] = csvCell(client.Text(value))
			}
		}
		_ = w.Write(record)
	}
	w.Flush()
	return w.Error()
}
