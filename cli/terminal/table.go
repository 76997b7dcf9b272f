package terminal

import (
	"bufio"
	"io"
	"slices"
	"strings"
)

// Gap separates columns.
const Gap = "  "

// Cell is any text. It is made safe when it is printed.
type Cell struct {
	Text string
	// Number aligns it on the right, and keeps it from being cut.
	Number bool
	Style  Style
}

// WriteTable prints rows under a header. On a screen with a width, it cuts the widest text to fit, but never what may be an id.
func WriteTable(out io.Writer, screen Screen, header []string, rows [][]Cell) error {
	const traceIDWidth, widestPadding = 32, 100
	titles := make([]Cell, len(header))
	widths, numeric := make([]int, len(header)), make([]bool, len(header))
	for i, title := range header {
		numeric[i] = slices.ContainsFunc(rows, func(row []Cell) bool { return row[i].Number })
		titles[i] = Cell{Text: title, Number: numeric[i], Style: Bold}
	}
	rows = append([][]Cell{titles}, rows...)
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(Width(Safe(cell.Text)), max(screen.Width, widestPadding)))
		}
	}
	excess := len(Gap)*(len(widths)-1) - screen.Width
	for _, width := range widths {
		excess += width
	}
	for ; screen.Width > 0 && excess > 0 && slices.Max(widths) > traceIDWidth; excess-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	w := bufio.NewWriter(out)
	line := make([]string, len(header))
	for _, row := range rows {
		for i, cell := range row {
			text := Safe(cell.Text)
			if screen.Width > 0 && !cell.Number {
				text = Cut(text, widths[i])
			}
			if line[i] = screen.Paint(cell.Style, text); numeric[i] {
				line[i] = Padding(text, widths[i]) + line[i]
			} else if i < len(row)-1 {
				line[i] += Padding(text, widths[i])
			}
		}
		_, _ = w.WriteString(strings.TrimRight(strings.Join(line, Gap), " ") + "\n") // Flush gives any error
	}
	return w.Flush()
}
