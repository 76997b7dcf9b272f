package ask

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/spanieldb/spaniel/cli/client"
	"github.com/spanieldb/spaniel/cli/terminal"
)

func (s sheet) writeTable(out io.Writer, screen terminal.Screen) error {
	var rows [][]terminal.Cell
	for values := range s.rows {
		row := make([]terminal.Cell, len(values))
		for i, value := range values {
			row[i] = cellOf(value, i >= len(values)-s.calculated)
		}
		rows = append(rows, row)
	}
	for column := len(s.header) - s.calculated; column < len(s.header); column++ {
		alignDecimals(rows, column)
	}
	return terminal.WriteTable(out, screen, s.header, rows)
}

const decimals = 3

// alignDecimals gives whole numbers the decimals that others in their column have.
func alignDecimals(rows [][]terminal.Cell, column int) {
	if !slices.ContainsFunc(rows, func(row []terminal.Cell) bool { return strings.Contains(row[column].Text, ".") }) {
		return
	}
	for _, row := range rows {
		if _, err := strconv.ParseInt(row[column].Text, 10, 64); err == nil {
			row[column].Text += "." + strings.Repeat("0", decimals)
		}
	}
}

// cellOf rounds only what is calculated, since a group's or a row's own value may be copied into a filter.
func cellOf(value jsontext.Value, calculated bool) terminal.Cell {
	switch text := client.Text(value); {
	case value.Kind() == '{':
		return terminal.Cell{Text: sparkline(value), Number: true}
	case value.Kind() == '0' && calculated:
		return terminal.Cell{Text: rounded(plainNumber(value)), Number: true}
	case value.Kind() == '0':
		return terminal.Cell{Text: plainNumber(value), Number: true}
	case text != "":
		return terminal.Cell{Text: text, Number: calculated} // as a large integer is
	case value.Kind() == '"':
		return terminal.Cell{Text: `""`, Style: terminal.Dim}
	}
	return terminal.Cell{Text: "null", Style: terminal.Dim}
}

// rounded keeps three decimals, or three digits of a smaller number. It leaves integers alone.
func rounded(number string) string {
	f, err := strconv.ParseFloat(number, 64)
	switch {
	case err != nil || !strings.Contains(number, "."):
		return number
	case math.Abs(f) < 0.1:
		return strconv.FormatFloat(f, 'g', decimals, 64)
	}
	return strconv.FormatFloat(f, 'f', decimals, 64)
}

// sparkline draws a HEATMAP between its bounds. A bin with any rows shows.
func sparkline(value jsontext.Value) string {
	const widest = 32
	var histogram struct {
		Counts []float64 `json:"counts"`
		Min    float64   `json:"min_value"`
		Max    float64   `json:"max_value"`
	}
	if json.Unmarshal(value, &histogram) != nil || len(histogram.Counts) == 0 {
		return string(value)
	}
	var bins []float64
	for counts := range slices.Chunk(histogram.Counts, (len(histogram.Counts)+widest-1)/widest) {
		sum := 0.0
		for _, count := range counts {
			sum += count
		}
		bins = append(bins, sum)
	}
	levels, tallest := []rune(" ▁▂▃▄▅▆▇█"), max(slices.Max(bins), 1)
	line := make([]rune, len(bins))
	for i, count := range bins {
		line[i] = levels[int(math.Ceil(max(count, 0)/tallest*float64(len(levels)-1)))]
	}
	return fmt.Sprintf("%g %s %g", histogram.Min, string(line), histogram.Max)
}
