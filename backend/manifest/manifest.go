// Package manifest is the list of a partition's segments with the log offset that they reach.
// Replacing it publishes data and progress in one step. docs/formats.md has the layout.
package manifest

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/log"
	"github.com/spanieldb/spaniel/backend/segment"
)

var format = encoding.Format{Magic: "SPMF", Version: 1}

// Manifest describes one partition.
type Manifest struct {
	// Offset is where replay starts: every earlier record is in a segment, or has expired.
	Offset log.Offset `json:"offset"`
	// Checkpoint names the file that has the duplicate window as it was at Offset.
	Checkpoint string `json:"checkpoint,omitempty"`
	// Segments is in log order.
	Segments []Segment `json:"segments"`
}

// Segment describes one segment file.
type Segment struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
	Rows  int    `json:"rows"`
	// HeadBytes is the memory that the rows took as a head, and will take again in a merge.
	HeadBytes int `json:"head_bytes"`
	// It has the records from From up to To.
	From log.Offset `json:"from"`
	To   log.Offset `json:"to"`
	// Arrival is when its rows arrived, and Times covers when they happened.
	Arrival segment.TimeRange   `json:"arrival"`
	Times   []segment.TimeRange `json:"times"`
}

// Overlaps reports whether the segment may have rows in a grid.
func (s *Segment) Overlaps(grid column.Grid) bool {
	return slices.ContainsFunc(s.Times, func(r segment.TimeRange) bool { return r.Last >= grid.Start && r.First < grid.End })
}

// Encode gives the stored form.
func (m *Manifest) Encode() ([]byte, error) {
	body, err := json.Marshal(m)
	return encoding.AppendChecksum(append(format.Append(nil), body...), 0), err
}

// Decode reads the stored form. Its errors wrap encoding.ErrCorrupt or encoding.ErrVersion.
func Decode(b []byte) (m Manifest, err error) {
	r, err := format.Open(b)
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal(r.Bytes(r.Len()), &m); err != nil {
		return m, fmt.Errorf("%w: %w", encoding.ErrCorrupt, err)
	}
	return m, nil
}
