// Package waterfall draws a trace in a terminal. Every span is drawn once, however its parents are tangled.
package waterfall

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/cli/terminal"
)

const errorMark, eventMark = "✗ ", "◆"

var palette = []terminal.Style{terminal.Blue, terminal.Green, terminal.Magenta, terminal.Cyan, terminal.Yellow}

// Options says what to draw.
type Options struct {
	Screen terminal.Screen
	// Link is the trace's address in the UI.
	Link                 string
	Attributes, NoEvents bool
	// Depth is the number of levels, or 0 for all.
	Depth int
}

type drawing struct {
	Options
	layout
	axis   axis
	out    *bufio.Writer
	colors map[string]terminal.Style // by service
	// levels has, for each level above the next line, whether a sibling is yet to come there.
	levels []bool
}

// Draw prints a trace that has at least one span.
func Draw(out io.Writer, traces ptrace.Traces, o Options) error {
	nodes := nodesOf(traces)
	sections := arrange(nodes)
	d := &drawing{Options: o, axis: axisOf(nodes), out: bufio.NewWriter(out), colors: map[string]terminal.Style{}}
	widestName, widestService := len("span"), len("service")
	for _, n := range nodes {
		if _, known := d.colors[n.service]; !known {
			d.colors[n.service], widestService = palette[len(d.colors)%len(palette)], max(widestService, terminal.Width(n.service))
		}
	}
	for _, s := range sections {
		for _, top := range s.tops {
			widestName = max(widestName, widest(top, 1))
		}
	}
	const leastName = 32 // which leaves room for the names of events
	d.layout = newLayout(o.Screen.Width, max(widestName, leastName), widestService)
	d.axis.cells = d.bar
	d.heading(nodes, len(sections[0].tops))
	for _, s := range sections {
		if s.note == "" {
			for _, root := range s.tops {
				d.span(root, 1)
			}
		} else {
			d.note(terminal.Yellow, "? "+s.note)
			d.branches(s.tops, 1)
		}
	}
	return d.out.Flush()
}

// widest is the width that a tree's names need, with their indentation and a mark.
func widest(n *node, level int) int {
	width := max((level+1)*levelWidth+terminal.Width(n.name), 2*level*levelWidth)
	for _, child := range n.children {
		width = max(width, widest(child, level+1))
	}
	return width
}

func (d *drawing) heading(nodes []*node, roots int) {
	facts := []string{terminal.Count(len(nodes), "span"), terminal.Count(len(d.colors), "service")}
	if failed := len(slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return !n.failed() })); failed > 0 {
		facts = append(facts, terminal.Count(failed, "error"))
	}
	if roots != 1 {
		facts = append(facts, terminal.Count(roots, "root"))
	}
	length := formatDuration(d.axis.end - d.axis.start)
	if d.axis.start != 0 {
		facts = append(facts, length+" from "+d.axis.start.AsTime().Format("2006-01-02T15:04:05.000Z"))
	}
	// These wrap, since they are of no use cut.
	fmt.Fprintf(d.out, "%s\n%s\n%s\n\n", d.Screen.Paint(terminal.Bold, "Trace "+nodes[0].TraceID().String()), strings.Join(facts, ", "), d.Link)
	scale := terminal.Cut("0"+terminal.Padding("0"+length, d.bar)+length, d.bar)
	d.row(line{name: "span", service: "service", time: "duration", bar: scale, style: terminal.Bold, color: terminal.Bold})
}

// line is a row's safe texts. The style is that of its name and time, and the color that of its service and bar.
type line struct {
	indent, name, service, time string
	blank                       int
	bar                         string
	style, color                terminal.Style
}

func (d *drawing) row(l line) {
	indent := d.fit(l.indent, d.name)
	name := d.fit(l.name, d.name-terminal.Width(indent))
	text := d.Screen.Paint(terminal.Dim, indent) + d.Screen.Paint(l.style, name) + terminal.Padding(indent+name, d.name) + terminal.Gap
	if d.service > 0 {
		service := d.fit(l.service, d.service)
		text += d.Screen.Paint(l.color, service) + terminal.Padding(service, d.service) + terminal.Gap
	}
	if text += terminal.Padding(l.time, durationWidth) + d.Screen.Paint(l.style, l.time); d.bar > 0 && l.bar != "" {
		text += terminal.Gap + strings.Repeat(" ", l.blank) + d.Screen.Paint(l.color, l.bar)
	}
	fmt.Fprintln(d.out, strings.TrimRight(text, " "))
}

// note prints any text across the columns.
func (d *drawing) note(style terminal.Style, text string) {
	indent := d.fit(d.indent(d.levels, false), d.name)
	text = d.fit(terminal.Safe(text), d.Screen.Width-terminal.Width(indent))
	fmt.Fprintln(d.out, d.Screen.Paint(terminal.Dim, indent)+d.Screen.Paint(style, text))
}

func (d *drawing) branches(nodes []*node, depth int) {
	for i, n := range nodes {
		d.levels = append(d.levels, i < len(nodes)-1)
		d.span(n, depth)
		d.levels = d.levels[:len(d.levels)-1]
	}
}

func (d *drawing) span(n *node, depth int) {
	l := line{indent: d.indent(d.levels, true), name: n.name, service: n.service, color: d.colors[n.service]}
	switch start, end := n.StartTimestamp(), n.EndTimestamp(); {
	case start == 0:
		l.time = "no start"
	case end < start:
		l.time = "no end"
	default:
		l.time = formatDuration(end - start)
	}
	if l.blank, l.bar = d.axis.bar(n.StartTimestamp(), n.EndTimestamp()); n.failed() {
		l.name, l.style, l.color = errorMark+l.name, terminal.Red, terminal.Red
	}
	d.row(l)
	d.levels = append(d.levels, len(n.children) > 0)
	d.details(n)
	if depth == d.Depth && len(n.children) > 0 {
		d.levels[len(d.levels)-1] = false
		d.collapsed(n)
	}
	if d.levels = d.levels[:len(d.levels)-1]; depth != d.Depth {
		d.branches(n.children, depth+1)
	}
}

func (d *drawing) collapsed(n *node) {
	spans, failed := 0, 0
	for _, child := range n.children {
		child.walk(func(below *node) {
			if spans++; below.failed() {
				failed++
			}
		})
	}
	if text := "… " + terminal.Count(spans, "span") + " below"; failed == 0 {
		d.note(terminal.Dim, text)
	} else {
		d.note(terminal.Red, text+", with "+terminal.Count(failed, "error"))
	}
}

// details prints the lines under a span.
func (d *drawing) details(n *node) {
	if message := cmp.Or(n.Status().Message(), exceptionOf(n.Span)); n.failed() && message != "" {
		d.note(terminal.Red, message)
	}
	if d.Attributes {
		d.note(terminal.Dim, fmt.Sprintf("span %s, %s", n.SpanID(), strings.ToLower(n.Kind().String())))
		d.attributes("", n.Attributes())
		if n.parent == nil || n.parent.resource != n.resource { // which would only repeat the parent's
			d.attributes("", n.resource.Attributes())
		}
		for _, link := range n.Links().All() {
			d.note(terminal.Dim, fmt.Sprintf("link to span %s of trace %s", link.SpanID(), link.TraceID()))
			d.attributes("  ", link.Attributes())
		}
	}
	if d.NoEvents {
		return
	}
	n.Events().Sort(func(a, b ptrace.SpanEvent) bool { return a.Timestamp() < b.Timestamp() })
	for _, e := range n.Events().All() {
		l := line{indent: d.indent(d.levels, false), name: eventMark + " " + terminal.Safe(nameOf(e)), style: terminal.Dim, color: terminal.Dim}
		if l.time = formatOffset(e.Timestamp(), n.StartTimestamp()); e.Timestamp() != 0 {
			l.blank, l.bar = d.axis.cell(e.Timestamp()), eventMark
		}
		if d.row(l); d.Attributes {
			d.attributes("  ", e.Attributes())
		}
	}
}

func (d *drawing) attributes(indent string, attributes pcommon.Map) {
	var fields []string
	for key, value := range attributes.All() {
		fields = append(fields, indent+terminal.Field(key, value.AsString()))
	}
	slices.Sort(fields)
	for _, field := range fields {
		d.note(terminal.Dim, field)
	}
}

func textAt(attributes pcommon.Map, key string) string {
	if value, ok := attributes.Get(key); ok {
		return value.AsString()
	}
	return ""
}

func nameOf(e ptrace.SpanEvent) string {
	return cmp.Or(e.Name(), textAt(e.Attributes(), "message"), "(no name)")
}

func exceptionOf(span ptrace.Span) string {
	message := textAt(span.Attributes(), "exception.message")
	for _, e := range span.Events().All() {
		message = cmp.Or(message, textAt(e.Attributes(), "exception.message"), textAt(e.Attributes(), "exception.type"))
	}
	return message
}
