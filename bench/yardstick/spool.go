package main

import (
	"fmt"
	"iter"
	"log"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// spool is a file of requests that are ready to send, so that making them takes no time from what is measured.
type spool struct {
	file     string
	Rows     int
	Requests []spooled
}

type spooled struct {
	Path, ContentType string
	Rows              int
	Offset, Size      int64
}

// spool gives some spans of the workload in one form, with size of them in a request.
func (d *dataset) spool(f form, spans, size int) *spool {
	s := &spool{file: d.path(fmt.Sprintf("%s-%d-by-%d", f.name, spans, size))}
	if readJSON(s.file+".json", s) {
		return s
	}
	log.Printf("generating %s", s.file)
	file, offset := must(os.Create(s.file)), int64(0)
	for p := range f.parcels(d.batches(spans, size)) {
		written := int64(must(file.Write(p.body)))
		s.Requests = append(s.Requests, spooled{p.path, p.contentType, p.rows, offset, written})
		s.Rows, offset = s.Rows+p.rows, offset+written
	}
	ensure(file.Close())
	writeJSON(s.file+".json", s)
	return s
}

// parcels gives the requests in order.
func (s *spool) parcels() iter.Seq[parcel] {
	return func(yield func(parcel) bool) {
		file := must(os.Open(s.file))
		defer file.Close()
		for _, r := range s.Requests {
			p := parcel{path: r.Path, contentType: r.ContentType, rows: r.Rows, body: slices.Grow(spareBody(), int(r.Size))[:r.Size]}
			if must(file.ReadAt(p.body, r.Offset)); !yield(p) {
				return
			}
		}
	}
}

// unmarshalSeconds is how long pdata takes to decode the requests on two threads, file reading left out.
func (s *spool) unmarshalSeconds() float64 {
	const threads = 2
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // collect as seldom as a collector with a 512 MB heap
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(512 << 20))
	var spent atomic.Int64
	deliver(s.parcels(), threads, func(p parcel) (err error) {
		began := time.Now()
		if p.path == logsPath {
			_, err = new(plog.ProtoUnmarshaler).UnmarshalLogs(p.body)
		} else {
			_, err = new(ptrace.ProtoUnmarshaler).UnmarshalTraces(p.body)
		}
		spent.Add(int64(time.Since(began)))
		return err
	})
	return time.Duration(spent.Load()).Seconds() / threads
}
