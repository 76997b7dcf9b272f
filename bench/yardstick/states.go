package main

import (
	"fmt"
	"log"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// busyTime is long enough for several heads to fill and be sealed.
	busyTime      = 12 * time.Second
	smallSegments = 1000
	restarts      = 3
)

func (v *survey) idle() { v.addTimes(v.reference(), nil) }

func (v *survey) features() {
	chosen := slices.DeleteFunc(slices.Clone(v.data.Features), func(q *question) bool { return len(v.only) > 0 && !slices.Contains(v.questions, q) })
	if len(chosen) == 0 {
		log.Print("no feature is among the chosen queries")
		return
	}
	s := v.onSealed()
	defer s.stop()
	v.addTimes(v.timeFirst(s, chosen, 1, v.data.end), nil)
}

// timeIn times the queries, once it has seen that they reach the tier that the case is about.
func (v *survey) timeIn(tier string, s *spaniel) {
	_, segments, err := s.count()
	if ensure(err); segments[tier] == 0 {
		fail("no rows are scanned in the tier %s, only in: %s", tier, describeTiers(segments))
	}
	v.addTimes(v.timeAgain(s, v.references), v.references)
}

// head gives heads the most room that they can have. It then times the replay of their log.
func (v *survey) head() {
	v.reference()
	roomy := settings{storageKey + "segments::max_rows": 1 << 24, storageKey + "segments::max_head_mib": 2048, storageKey + "segments::max_age": "24h"}
	requests := v.data.otlp()
	s := v.start("local", emptyFolder(v.data.path("head")), roomy)
	defer s.discard()
	s.load(requests)
	v.timeIn("head", s)
	s.stop()
	began := time.Now()
	replayer := v.start("local", s.folder, roomy)
	defer replayer.stop()
	replayer.awaitRows(requests.Rows)
	v.add(figure{Name: "restart, until all rows count", Value: time.Since(began).Seconds() * 1000, Unit: "ms"})
}

// busy asks the queries in turn while the senders never pause. The new rows lie before every query's range.
func (v *survey) busy() {
	times, requests := again(v.reference()), v.data.otlp()
	s := v.start("local", v.sealed.copy(), nil)
	defer s.discard()
	s.awaitRows(v.sealed.Rows)
	for _, r := range times {
		r.run(s.client, 0)
	}
	var done atomic.Bool
	defer done.Store(true)
	rows, began := 0, time.Now()
	wait := background(func() { rows = deliver(requests.asNewSpans(done.Load), senders, s.send) })
	for round := 1; round <= slowRuns || time.Since(began) < busyTime; round++ {
		for _, r := range times {
			r.runs = append(r.runs, r.run(s.client, round))
		}
	}
	done.Store(true)
	wait()
	rate := float64(rows) / time.Since(began).Seconds()
	s.awaitRows(v.sealed.Rows + rows)
	v.addTimes(times, v.references)
	v.add(figure{Name: "ingest meanwhile", Value: rate, Unit: "rows/s"})
}

// smallSegments lowers the size of a segment, so that none can be merged.
func (v *survey) smallSegments() {
	const requestsInSegment = 8
	v.reference()
	rows := max(v.sealed.Rows/smallSegments, 1)
	size := min(max(v.spans/smallSegments/requestsInSegment, 1), batchSpans)
	// Each seal stores the window of duplicates, which at its full size would take most of the load's time.
	small := settings{storageKey + "segments::max_rows": rows, storageKey + "duplicates::max_spans": 1000}
	data, s := v.seal("segments", v.data, func() *spool { return v.data.spool(protobufForm, v.spans, size) }, small)
	defer data.release()
	defer s.stop()
	v.timeIn("disk", s)
	v.add(mebibytes("on disk", data.Bytes).against(mebibytes("", v.sealed.Bytes).Value))
}

// restart starts Spaniel anew for each run of each query. The files stay in the system's page cache.
func (v *survey) restart() {
	times := again(v.reference())
	var ready []float64
	for round := range min(v.runs, restarts) {
		for _, r := range times {
			s := v.start("local", v.sealed.folder, nil)
			ready, r.runs = append(ready, s.readySeconds*1000), append(r.runs, r.run(s.client, round))
			s.stop()
		}
	}
	v.addTimes(times, v.references)
	v.add(figure{Name: "until ready", Value: median(ready), Unit: "ms", Note: fmt.Sprint(len(ready), " starts")})
}

func (v *survey) fromS3() { v.timeInBucket("s3", "s3", nil) }

func (v *survey) throughLambda() {
	v.timeInBucket("lambda", functionPrefix, func(servers *stack) settings {
		return settings{"function": servers.function, "endpoint": servers.lambda, "min_rows": 1, "concurrency": emulators}
	})
}

// timeInBucket uploads a copy of the sealed data, of which the node then keeps nothing on disk.
func (v *survey) timeInBucket(tier, prefix string, lambda func(*stack) settings) {
	v.reference()
	servers := v.stackServers()
	overrides := settings{storageKey + "s3": settings{"bucket": servers.bucket, "prefix": prefix, "endpoint": servers.s3, "path_style": true, "cache_mib": 0}}
	if lambda != nil {
		overrides[storageKey+"lambda"] = lambda(servers)
	}
	s := v.start("local", v.sealed.copy(), overrides, servers.credentials...)
	defer s.discard()
	s.flush()
	s.awaitRows(v.sealed.Rows)
	v.timeIn(tier, s)
}
