package honeycomb

import (
	"net/http"

	"github.com/spanieldb/spaniel/backend/engine"
	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/backend/scan"
	"github.com/spanieldb/spaniel/receiver/api"
)

type bubbleUp struct {
	summary
	Selection sideSize     `json:"selection"`
	Baseline  sideSize     `json:"baseline"`
	Columns   []difference `json:"columns"`
	LeftOut   int          `json:"columns_left_out"`
}

type sideSize struct {
	Count float64 `json:"count"`
	Rows  int64   `json:"rows"`
}

type difference struct {
	Column    string       `json:"column"`
	Score     float64      `json:"score"`
	Restates  string       `json:"restates,omitempty"`
	Present   shares       `json:"present"`
	Values    []valueShare `json:"values"`
	Other     shares       `json:"other"`
	Cut       bool         `json:"cut,omitempty"`
	MaxError  float64      `json:"max_error,omitempty"`
	Histogram []rangeShare `json:"histogram,omitempty"`
	Range     *rangeShare  `json:"range,omitempty"`
}

type shares struct {
	Selection float64 `json:"selection"`
	Baseline  float64 `json:"baseline"`
}

type valueShare struct {
	Value     shownValue `json:"value"`
	Truncated bool       `json:"truncated,omitempty"`
	shares
}

type rangeShare struct {
	Min float64 `json:"min"`
	Max float64 `json:"max"`
	shares
}

func sharesOf(s scan.Sides) shares { return shares{s[scan.Selection], s[scan.Baseline]} }

func rangeOf(b scan.Bin) rangeShare { return rangeShare{b.Least, b.Greatest, sharesOf(b.Weight)} }

func writeBubbleUp(w http.ResponseWriter, _ *http.Request, x exploration[*query.BubbleUp, engine.Differences]) error {
	size := func(side int) sideSize { return sideSize{x.Found.Weight[side], x.Found.Rows[side]} }
	reply := bubbleUp{x.summary(x.request.Plan), size(scan.Selection), size(scan.Baseline), []difference{}, x.Found.LeftOut}
	for _, c := range x.Found.Columns {
		d := difference{
			Column: c.Column, Score: c.Score, Restates: c.Restates, Present: sharesOf(c.Present),
			Values: []valueShare{}, Other: sharesOf(c.Other), Cut: c.MaxError > 0, MaxError: c.MaxError,
		}
		for _, v := range c.Values {
			d.Values = append(d.Values, valueShare{shownValue(v.Value), v.Truncated, sharesOf(v.Sides)})
		}
		for _, bin := range c.Histogram {
			d.Histogram = append(d.Histogram, rangeOf(bin))
		}
		if c.Range != nil {
			d.Range = new(rangeOf(*c.Range))
		}
		reply.Columns = append(reply.Columns, d)
	}
	api.WriteJSON(w, http.StatusOK, reply)
	return nil
}
