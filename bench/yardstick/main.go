// Command yardstick generates telemetry, checks Spaniel's answers against exact SQL, and times it beside DuckDB and ClickHouse.
// With -wide it times Spaniel alone, in each tier and through each interface. bench/README.md is its manual.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
)

type report interface {
	print()
	// faults describes each wrong answer.
	faults() []string
}

func main() {
	log.SetFlags(log.Ltime)
	if err := attempt(func() { run(parseOptions(os.Args[1:])) }); err != nil {
		fmt.Fprintln(os.Stderr, "yardstick:", err)
		os.Exit(1)
	}
}

func run(o *options) {
	w := readWorkload(o.workload)
	questions := w.choose(pick(len(o.only) > 0, o.only, []string{"queries"}))
	if _, err := exec.LookPath(o.binary); err != nil {
		fail("run `make build`, or give -spaniel: %w", err)
	}
	d := openDataset(o.cache, w, o.spans, o.fresh)
	defer d.close()
	var r report
	if len(o.wide) > 0 {
		r = goWide(o, d, questions)
	} else {
		r = race(o, d, questions)
	}
	if r.print(); o.json != "" {
		writeJSON(o.json, r)
	}
	faults := r.faults()
	for _, fault := range faults {
		fmt.Println("WRONG:", fault)
	}
	if len(faults) > 0 {
		fail("not every answer is right")
	}
	fmt.Println("All answers are right.")
}
