package honeycomb

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	json "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/spanieldb/spaniel/backend/saved"
)

// The layout of a graph, in pixels.
const (
	graphWidth, plotLeft, plotWidth, plotHeight = 720, 70, 630, 140
	lineHeight                                  = 18
	maxPlots, maxLabel                          = 4, 90
)

// colours are those of the first groups, which are all that are drawn.
var colours = [...]string{"#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#7f7f7f", "#bcbd22", "#17becf"}

// entry is an item of a reply's results or series.
type entry struct {
	Time time.Time `json:"time"`
	Data object    `json:"data"`
}

// graph draws a stored reply, so it needs nothing of the data.
type graph struct {
	breakdowns []string
	times      times
	groups     []entry
	series     [][]entry // by group

	body bytes.Buffer
	top  int // of what is drawn next
}

// drawGraph gives an SVG image with a plot for each of the first calculations.
func drawGraph(result *saved.Result) ([]byte, error) {
	g := &graph{}
	if result.Reply == nil {
		g.line("black", cmp.Or(result.Error, "The query is running."))
	} else if calculations, err := g.read(result); err != nil {
		return nil, err
	} else if len(calculations) == 0 {
		g.line("black", "No rows match.")
	} else {
		for _, name := range calculations[:min(len(calculations), maxPlots)] {
			g.plot(name)
		}
	}
	const frame = `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12"><rect width="100%%" height="100%%" fill="white"/>%s</svg>`
	return fmt.Appendf(nil, frame, graphWidth, g.top+lineHeight, g.body.Bytes()), nil
}

// read keeps the entries of the groups that are drawn, and gives the names of their calculations.
func (g *graph) read(result *saved.Result) (calculations []string, err error) {
	var reply struct {
		Times times `json:"times"`
		Data  struct {
			Results []jsontext.Value `json:"results"`
			Series  []jsontext.Value `json:"series"`
		} `json:"data"`
	}
	if err := json.Unmarshal(result.Reply, &reply); err != nil || len(reply.Data.Results) == 0 {
		return nil, err
	}
	_ = json.Unmarshal(objectOf(result.Query.Spec)["breakdowns"], &g.breakdowns) // there may be none
	g.times, g.groups = reply.Times, make([]entry, min(len(reply.Data.Results), len(colours)))
	g.series = make([][]entry, len(g.groups))
	groupOf := map[string]int{}
	for i := range g.groups {
		err = cmp.Or(err, json.Unmarshal(reply.Data.Results[i], &g.groups[i]))
		groupOf[g.label(g.groups[i])] = i
	}
	for _, text := range reply.Data.Series {
		var e entry
		err = cmp.Or(err, json.Unmarshal(text, &e))
		if i, drawn := groupOf[g.label(e)]; drawn {
			g.series[i] = append(g.series[i], e)
		}
	}
	calculations = slices.DeleteFunc(slices.Collect(maps.Keys(g.groups[0].Data)), func(name string) bool { return slices.Contains(g.breakdowns, name) })
	place := func(name string) int { return bytes.Index(reply.Data.Results[0], append(jsonOf(name), ':')) }
	slices.SortFunc(calculations, func(a, b string) int { return cmp.Or(place(a)-place(b), strings.Compare(a, b)) })
	return calculations, err
}

// label is a group's values of the breakdowns, as JSON.
func (g *graph) label(e entry) string {
	values := make([]string, len(g.breakdowns))
	for i, name := range g.breakdowns {
		values[i] = string(jsonOf(e.Data[name]))
	}
	return strings.Join(values, ", ")
}

func (g *graph) text(x, y int, anchor, colour, text string) {
	if characters := []rune(text); len(characters) > maxLabel {
		text = string(characters[:maxLabel]) + "…"
	}
	fmt.Fprintf(&g.body, `<text x="%d" y="%d" text-anchor="%s" fill="%s">`, x, y, anchor, colour)
	_ = xml.EscapeText(&g.body, []byte(text)) // a Buffer takes everything
	g.body.WriteString("</text>")
}

func (g *graph) line(colour, text string) {
	g.top += lineHeight
	g.text(plotLeft, g.top, "start", colour, text)
}

func (g *graph) plot(name string) {
	g.line("black", name)
	isHeatmap := slices.ContainsFunc(g.groups, func(e entry) bool { return e.Data[name].Kind() == '{' })
	switch hasSeries := g.times.Granularity > 0; {
	case isHeatmap && hasSeries:
		g.heatmap(name)
	case hasSeries:
		g.lines(name)
	}
	for i := 0; i < len(g.groups) && !isHeatmap; i++ {
		g.line(colours[i], strings.TrimSpace(string(g.groups[i].Data[name])+" "+g.label(g.groups[i])))
	}
	g.top += lineHeight / 2
}

// axes draws a frame, and gives the function that places a value in it.
func (g *graph) axes(least, greatest float64) (y func(float64) float64) {
	top := g.top + lineHeight/2
	bottom := top + plotHeight
	g.top = bottom + lineHeight
	fmt.Fprintf(&g.body, `<rect x="%d" y="%d" width="%d" height="%d" fill="none" stroke="#ccc"/>`, plotLeft, top, plotWidth, plotHeight)
	g.text(plotLeft-4, top+10, "end", "gray", strconv.FormatFloat(greatest, 'g', 4, 64))
	g.text(plotLeft-4, bottom, "end", "gray", strconv.FormatFloat(least, 'g', 4, 64))
	g.text(plotLeft, g.top-4, "start", "gray", time.Unix(g.times.StartTime, 0).UTC().Format(time.RFC3339))
	g.text(plotLeft+plotWidth, g.top-4, "end", "gray", time.Unix(g.times.EndTime, 0).UTC().Format(time.RFC3339))
	return func(value float64) float64 { // halves keep the difference of any two floats finite
		return float64(bottom) - plotHeight*((value/2-least/2)/cmp.Or(greatest/2-least/2, 1))
	}
}

func (g *graph) x(second int64) float64 {
	length := g.times.EndTime - g.times.StartTime
	return plotLeft + plotWidth*float64(min(max(second-g.times.StartTime, 0), length))/float64(length)
}

// numberOf also reads the string of a large integer.
func numberOf(v jsontext.Value) (number float64, ok bool) {
	number, err := strconv.ParseFloat(strings.Trim(string(v), `"`), 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

// lines joins only neighbouring buckets, so that it shows no value where there was none.
func (g *graph) lines(name string) {
	var least, greatest float64
	for _, e := range slices.Concat(g.series...) {
		if number, ok := numberOf(e.Data[name]); ok {
			least, greatest = min(least, number), max(greatest, number)
		}
	}
	y := g.axes(least, greatest)
	for i, series := range g.series {
		fmt.Fprintf(&g.body, `<path fill="none" stroke="%s" stroke-width="2" stroke-linecap="round" d="`, colours[i])
		next := int64(math.MinInt64)
		for _, e := range series {
			if number, ok := numberOf(e.Data[name]); ok {
				step := "L%.1f %.1f"
				if e.Time.Unix() > next {
					step = "M%.1f %.1fh0"
				}
				next = e.Time.Unix() + g.times.Granularity
				fmt.Fprintf(&g.body, step, g.x(e.Time.Unix()), y(number))
			}
		}
		g.body.WriteString(`"/>`)
	}
}

// heatmap adds up the groups, which all have the same bins.
func (g *graph) heatmap(name string) {
	type cell struct {
		second int64
		bin    int
	}
	var h struct {
		Counts []float64 `json:"counts"`
		Min    float64   `json:"min_value"`
		Max    float64   `json:"max_value"`
	}
	counts, most, bins, least, greatest := map[cell]float64{}, 0.0, 1, 0.0, 0.0
	for _, e := range slices.Concat(g.series...) {
		if e.Data[name].Kind() != '{' || json.Unmarshal(e.Data[name], &h) != nil {
			continue
		}
		bins, least, greatest = len(h.Counts), h.Min, h.Max
		for bin, count := range h.Counts {
			if c := (cell{e.Time.Unix(), bin}); count > 0 {
				counts[c] += count
				most = max(most, counts[c])
			}
		}
	}
	bottom, height := g.axes(least, greatest)(least), plotHeight/float64(bins)
	for _, c := range slices.SortedFunc(maps.Keys(counts), func(a, b cell) int { return cmp.Or(cmp.Compare(a.second, b.second), a.bin-b.bin) }) {
		x := g.x(c.second)
		fmt.Fprintf(&g.body, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s" opacity="%.2f"/>`,
			x, bottom-float64(c.bin+1)*height, g.x(c.second+g.times.Granularity)-x, height, colours[0], 0.1+0.9*math.Log1p(counts[c])/math.Log1p(most))
	}
}
