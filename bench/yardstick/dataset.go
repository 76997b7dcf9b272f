package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"
)

// formatVersion is part of a dataset's name. Raise it when the generator or a peer's schema changes.
const formatVersion = 2

// dataset is a folder of the cache, for some spans of one workload. Each form of them is made when it is first needed.
type dataset struct {
	*callGraph
	folder string
	spans  int
	end    int64 // the traces start in the day before this second
	lock   *os.File
}

var notWord = regexp.MustCompile(`\W`)

// openDataset empties the folder if it is a week old. Only one run at a time may have it open.
func openDataset(cache string, w *workload, spans int, fresh bool) *dataset {
	data := *w
	data.Queries, data.Features = nil, nil
	sum := sha256.Sum256(must(json.Marshal([]any{formatVersion, data})))
	name := fmt.Sprintf("%s-%d-%x", notWord.ReplaceAllString(w.Name, "_"), spans, sum[:4])
	d := &dataset{callGraph: newCallGraph(w), folder: filepath.Join(cache, "data", name), spans: spans}
	ensure(os.MkdirAll(d.folder, 0o755))
	d.lock = must(os.Create(d.folder + ".lock"))
	if syscall.Flock(int(d.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		fail("another yardstick is using %s", d.folder)
	}
	if fresh || !readJSON(d.path("end.json"), &d.end) || time.Now().Unix()-d.end > 7*day {
		emptyFolder(d.folder)
		d.end = time.Now().Truncate(time.Hour).Unix()
		writeJSON(d.path("end.json"), d.end)
	}
	return d
}

func (d *dataset) close() { ensure(d.lock.Close()) }

func (d *dataset) path(name string) string { return filepath.Join(d.folder, name) }

func (d *dataset) batches(spans, size int) iter.Seq[batch] {
	return newGenerator(d.workload).batches(spans, d.end, size)
}

// otlp has all the data, in the requests that load Spaniel.
func (d *dataset) otlp() *spool { return d.spool(protobufForm, d.spans, batchSpans) }
