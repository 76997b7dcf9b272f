package waterfall

import (
	"fmt"
	"strings"

	"github.com/spanieldb/spaniel/cli/terminal"
)

const (
	durationWidth = 9
	// levelWidth is the indentation of one level.
	levelWidth = 2
)

// layout is the widths of the columns. A service or a bar of width 0 is left out.
type layout struct {
	name, service, bar int
	// cut is false if there is no edge, so that a long name may push its line out.
	cut bool
}

// newLayout shares out a screen's width, given the widest name with its indentation, and the widest service.
func newLayout(screenWidth, name, service int) layout {
	const (
		pipedName, pipedBar, widestService = 72, 48, 20
		leastForService, leastForBar       = 72, 44
		gap                                = len(terminal.Gap)
	)
	l := layout{name: min(name, pipedName), service: min(service, widestService), bar: pipedBar, cut: screenWidth > 0}
	if !l.cut {
		return l
	}
	room := screenWidth - durationWidth - gap
	if l.service = min(l.service, screenWidth/6); screenWidth < leastForService {
		l.service = 0
	} else {
		room -= l.service + gap
	}
	if screenWidth < leastForBar {
		l.name, l.bar = max(room, 1), 0
	} else {
		l.name = min(name, room*3/5)
		l.bar = room - gap - l.name
	}
	return l
}

// indent draws the branches to a line. Each level says whether a sibling is yet to come there.
// It takes at most half of the name's column: deeper levels give their number, and only the last branches.
func (l layout) indent(levels []bool, ownBranch bool) string {
	var text strings.Builder
	if most := max(l.name/2/levelWidth, 1); len(levels) > most {
		depth := fmt.Sprintf("%*d ", min(most, 3)*levelWidth-1, len(levels))
		text.WriteString(depth)
		levels = levels[len(levels)-max(most-(len(depth)+1)/levelWidth, 0):]
	}
	for i, more := range levels {
		switch last := ownBranch && i == len(levels)-1; {
		case last && more:
			text.WriteString("├ ")
		case last:
			text.WriteString("└ ")
		case more:
			text.WriteString("│ ")
		default:
			text.WriteString("  ")
		}
	}
	return text.String()
}

func (l layout) fit(text string, width int) string {
	if l.cut {
		return terminal.Cut(text, width)
	}
	return text
}
