package main

import (
	"fmt"
	"log"
	"runtime/debug"
	"time"
)

// stage is Spaniel with some days of data.
type stage struct {
	times   []*trial
	figures []figure
}

// scale streams one day of spans and then more days like it, without storing the requests. After the first day and
// after the last it times the queries, stretched over all the days: each then has as many times the rows as there are days.
func (v *survey) scale() {
	if v.servers != nil {
		v.servers.stop()
	}
	defer debug.SetGCPercent(debug.SetGCPercent(2000)) // the generator's heap is small, and all garbage
	days, folder := int64(v.growTo/v.spans), emptyFolder(v.data.path("scale"))
	g, rows, firstEnd := newGenerator(v.data.workload), 0, v.data.end-(days-1)*day
	s := v.start("local", folder, nil)
	defer func() { s.discard() }()
	grow := func(from, to int64) stage {
		before, began := rows, time.Now()
		for n := from; n < to; n++ {
			log.Printf("streaming day %d of %d", n+1, days)
			rows += deliver(protobufForm.parcels(g.batches(v.spans, firstEnd+n*day, batchSpans)), senders, s.send)
		}
		note := fmt.Sprintf("at %.0f rows/s, beside the generator", float64(rows-before)/time.Since(began).Seconds())
		s.flush()
		loading := mebibytes("peak RSS while loading", s.peakRSS())
		loading.Note = note
		s.stop() // so that the queries' memory is seen without what ingest left
		s = v.start("local", folder, nil)
		s.awaitRows(rows)
		resting := mebibytes("heap RSS after the start", s.heapRSS())
		times := v.timeFirst(s, v.questions, to, firstEnd+(to-1)*day)
		return stage{times, []figure{
			loading, {Name: "until ready", Value: s.readySeconds * 1000, Unit: "ms"}, resting,
			mebibytes("heap RSS after the queries", s.heapRSS()), mebibytes("peak RSS of the queries", s.peakRSS()), mebibytes("on disk", diskBytes(folder)),
		}}
	}
	small := grow(0, 1)
	v.addTimes(small.times, nil)
	for _, f := range small.figures {
		v.add(f)
	}
	large := grow(1, days)
	v.current = fmt.Sprintf("scale x%d", days)
	v.addTimes(large.times, small.times)
	for i, f := range large.figures {
		v.add(f.against(small.figures[i].Value))
	}
	v.current += ", day 1"
	v.addTimes(v.timeAgain(s, small.times), small.times)
}
