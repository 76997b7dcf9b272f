package main

import (
	"log"
	"os"
)

// sealed is a data folder that has all the rows of a dataset, flushed.
type sealed struct {
	summary
	folder string
	keep   bool
}

// seal fills a data folder, unless one was kept and may be used. It gives Spaniel running on it.
func (o *options) seal(name string, d *dataset, requests func() *spool, overrides settings) (*sealed, *spaniel) {
	f := &sealed{folder: d.path(name), keep: o.keep}
	if f.Kept = o.keep && readJSON(f.folder+".json", &f.summary); f.Kept {
		s := o.start("local", f.folder, overrides)
		s.awaitRows(f.Rows)
		return f, s
	}
	spooled := requests()
	log.Printf("loading %s", f.folder)
	ensure(os.RemoveAll(f.folder + ".json"))
	s := o.start("local", emptyFolder(f.folder), overrides)
	if err := attempt(func() { f.fill(s, spooled) }); err != nil {
		s.discard()
		fail("loading Spaniel: %w", err)
	}
	return f, s
}

func (f *sealed) fill(s *spaniel, requests *spool) {
	f.Name, f.Rows = "spaniel", requests.Rows
	f.LoadSeconds, f.LoadCPUSeconds = s.load(requests)
	cpu := s.cpuSeconds()
	f.CompactSeconds = s.flush()
	f.CompactCPUSeconds = s.cpuSeconds() - cpu
	s.awaitRows(f.Rows)
	if f.Bytes, f.LoadPeakRSS = diskBytes(f.folder), s.peakRSS(); f.keep {
		writeJSON(f.folder+".json", f.summary)
	}
}

// copy gives a new folder with the same data. Spaniel must have stopped.
func (f *sealed) copy() string {
	folder := emptyFolder(f.folder + "-copy")
	ensure(os.CopyFS(folder, os.DirFS(f.folder)))
	return folder
}

// release removes the folder unless it is to be kept. Spaniel must have stopped.
func (f *sealed) release() {
	if !f.keep {
		ensure(os.RemoveAll(f.folder))
	}
}
