package waterfall

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// axis is the stretch of time that the bars share. Spans that have no start are not on it.
type axis struct {
	start, end pcommon.Timestamp
	cells      int
}

func axisOf(nodes []*node) (a axis) {
	for _, n := range nodes {
		if start := n.StartTimestamp(); start != 0 {
			a.start, a.end = min(cmp.Or(a.start, start), start), max(a.end, start, n.EndTimestamp())
		}
	}
	return a
}

// position is in cells from the left edge.
func (a axis) position(t pcommon.Timestamp) float64 {
	return float64(min(max(t, a.start), a.end)-a.start) / float64(max(a.end-a.start, 1)) * float64(a.cells)
}

func (a axis) cell(t pcommon.Timestamp) int { return min(int(a.position(t)), a.cells-1) }

// bar gives the blank cells before a span, and its own. It has at least an eighth of a cell.
func (a axis) bar(start, end pcommon.Timestamp) (blank int, bar string) {
	if start == 0 || a.cells == 0 {
		return 0, ""
	}
	const eighths = 8
	blank = a.cell(start)
	length := min(max(int(math.Round((a.position(max(start, end))-a.position(start))*eighths)), 1), (a.cells-blank)*eighths)
	return blank, strings.Repeat("█", length/eighths) + [eighths]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[length%eighths]
}

// formatDuration takes at most durationWidth cells, and has three digits where they matter.
func formatDuration(nanoseconds pcommon.Timestamp) string {
	units := []struct {
		name string
		size time.Duration
	}{{"ns", time.Nanosecond}, {"µs", time.Microsecond}, {"ms", time.Millisecond}, {"s", time.Second}, {"min", time.Minute}, {"h", time.Hour}, {"d", 24 * time.Hour}}
	unit := units[0]
	for _, larger := range units[1:] {
		const roundsUp = 0.9995
		if float64(nanoseconds) >= float64(larger.size)*roundsUp {
			unit = larger
		}
	}
	amount, decimals := float64(nanoseconds)/float64(unit.size), 0
	if unit.size > time.Nanosecond && amount < 9.995 {
		decimals = 2
	} else if unit.size > time.Nanosecond && amount < 99.95 {
		decimals = 1
	}
	return fmt.Sprintf("%.*f %s", decimals, amount, unit.name)
}

// formatOffset gives a time relative to another.
func formatOffset(t, from pcommon.Timestamp) string {
	switch {
	case t == 0 || from == 0:
		return ""
	case t < from:
		return "-" + formatDuration(from-t)
	}
	return "+" + formatDuration(t-from)
}
