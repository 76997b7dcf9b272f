package main

import (
	"cmp"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

type options struct {
	workload, cache, json         string
	binary, configs, stack, tools string
	spans, growTo, runs           int
	peers, only, wide             []string
	keep, fresh                   bool
}

func parseOptions(arguments []string) *options {
	o := &options{spans: 10_000_000, peers: []string{tuned, otel}}
	flags := flag.NewFlagSet("yardstick", flag.ExitOnError)
	flags.StringVar(&o.workload, "workload", "shop", "shop, fleet, pipeline or a `file`")
	flags.Func("spans", "how many spans: 100k, 1M or any `number` (default 10M)", setCount(&o.spans))
	flags.Func("only", "time only these `queries`; \"features\" names all the workload's features", setList(&o.only))
	flags.IntVar(&o.runs, "runs", 7, "timed runs of each query")
	flags.Func("peers", "the `peers` beside duckdb (default "+tuned+","+otel+")", setList(&o.peers))
	flags.Func("wide", "time Spaniel alone in these `cases`: all, ingest, or "+strings.Join(wideCaseNames(), ", "), setList(&o.wide))
	flags.Func("grow-to", "the `number` of spans at which the case scale ends (default ten times -spans)", setCount(&o.growTo))
	flags.StringVar(&o.binary, "spaniel", "bin/spaniel", "the `binary` to measure")
	flags.StringVar(&o.configs, "configs", "config", "the `folder` of local.yaml, gateway.yaml and node.yaml")
	flags.StringVar(&o.stack, "stack", "bin/stack", "the `binary` that starts Kafka, S3 and Lambda, with spaniel and lambdafn beside it")
	flags.StringVar(&o.tools, "tools", ".tools", "the `folder` that make tools fills")
	flags.StringVar(&o.cache, "cache", os.Getenv("YARDSTICK_CACHE"), "the `folder` for peers and data (default $YARDSTICK_CACHE, or ~/.cache/yardstick)")
	flags.BoolVar(&o.keep, "keep", false, "keep Spaniel's data folders, and use kept ones")
	flags.BoolVar(&o.fresh, "fresh", false, "generate and load everything again")
	flags.StringVar(&o.json, "json", "", "also write the report to this `file`")
	ensure(flags.Parse(arguments))
	o.growTo = cmp.Or(o.growTo, 10*o.spans)
	switch {
	case flags.NArg() > 0:
		fail("%q is not a flag; -help lists them", flags.Arg(0))
	case o.runs < 1:
		fail("-runs must be at least 1")
	case o.growTo <= o.spans || o.growTo%o.spans != 0:
		fail("-grow-to must be two or more whole times -spans")
	}
	for _, name := range o.peers {
		if name != duckdb && name != tuned && name != otel {
			fail("no peer %q: there are %s, %s and %s", name, duckdb, tuned, otel)
		}
	}
	if o.cache == "" {
		o.cache = filepath.Join(must(os.UserCacheDir()), "yardstick")
	}
	for _, path := range []*string{&o.cache, &o.binary, &o.configs, &o.stack, &o.tools} {
		*path = must(filepath.Abs(*path))
	}
	return o
}

func setCount(n *int) func(string) error {
	return func(text string) error {
		digits, scale := text, 1
		for suffix, factor := range map[string]int{"k": 1e3, "M": 1e6} {
			if before, ok := strings.CutSuffix(text, suffix); ok {
				digits, scale = before, factor
			}
		}
		count, err := strconv.ParseInt(digits, 10, 32)
		if err != nil || count < 1 {
			return errors.New("it must be a whole number above 0, such as 5000, 100k or 1M")
		}
		*n = int(count) * scale
		return nil
	}
}

func setList(list *[]string) func(string) error {
	return func(text string) error {
		*list = strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
		return nil
	}
}
