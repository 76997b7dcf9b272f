package query

import "github.com/spanieldb/spaniel/backend/column"

const (
	defaultRange = 7200
	// maxSecond is past any time that OTLP can carry, yet below today's time in milliseconds, which is so refused.
	maxSecond = 100_000_000_000
	// MaxBuckets bounds a series. A range that does not begin on a bucket's edge has one more.
	MaxBuckets = 1000
	// automaticBuckets is the most that a series has when no granularity is given.
	automaticBuckets = 240
	day              = 86400
)

var roundSteps = []int64{1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200}

func parseGrid(spec node, options Options) (g column.Grid) {
	start, end, timeRange := spec.field("start_time"), spec.field("end_time"), spec.field("time_range")
	length := timeRange.integer(1, maxSecond, defaultRange, "seconds")
	g.End = end.integer(1, maxSecond, options.Now.Unix()+1, "seconds since 1970")
	g.Start = start.integer(0, maxSecond, max(g.End-length, 0), "seconds since 1970")
	switch {
	case start.present() && !end.present():
		g.End = g.Start + length
	case start.present() && timeRange.present():
		timeRange.fail(Invalid, "cannot go with both start_time and end_time")
	case g.Start >= g.End:
		end.fail(Invalid, "must be after start_time")
	case start.present():
		length = g.End - g.Start
	}

	granularity := spec.field("granularity")
	g.Step = granularity.integer(0, maxSecond, 0, "seconds")
	if least := (length + MaxBuckets - 1) / MaxBuckets; g.Step != 0 && (g.Step < least || g.Step > length) {
		granularity.fail(Invalid, "must be from %d to %d seconds for this time range", least, length)
	}
	if !options.Series {
		g.Step = 0
	} else if g.Step == 0 {
		g.Step = automaticStep(g.End - g.Start)
	}
	return g
}

func automaticStep(length int64) int64 {
	for _, step := range roundSteps {
		if length <= step*automaticBuckets {
			return step
		}
	}
	return (length + day*automaticBuckets - 1) / (day * automaticBuckets) * day
}
