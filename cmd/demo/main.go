// Command demo starts Spaniel, feeds it the traffic of a made-up shop, and finds the slowdown that is planted there.
// `make demo` runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/spanieldb/spaniel/internal/instance"
)

const (
	// rolloutAge is how long before the demo the slow build went out.
	rolloutAge = 15 * time.Minute
	// unattendedLive is how long live traffic lasts when nobody is there to press Ctrl-C.
	unattendedLive = 5 * time.Second
)

type options struct {
	collector instance.Options
	history   time.Duration
	// live is how long live traffic lasts, unless untilInterrupt.
	live           time.Duration
	untilInterrupt bool
}

func parseFlags() (o options, err error) {
	flag.StringVar(&o.collector.Binary, "binary", "bin/spaniel", "the collector to run")
	flag.StringVar(&o.collector.Config, "config", "config/local.yaml", "its config file")
	flag.StringVar(&o.collector.DataFolder, "data", "", "a data `folder` to use and keep (default: one that is thrown away)")
	o.collector.Ports.BindFlags()
	flag.DurationVar(&o.history, "history", 2*time.Hour, "how much past traffic to load first")
	o.live, o.untilInterrupt = unattendedLive, term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
	flag.Func("for", fmt.Sprintf("end after this `duration` of live traffic (default: at Ctrl-C, or %v with no terminal)", unattendedLive), func(text string) (err error) {
		o.untilInterrupt = false
		o.live, err = time.ParseDuration(text)
		return err
	})
	switch flag.Parse(); {
	case flag.NArg() > 0:
		err = fmt.Errorf("%q is not a flag; -help lists them", flag.Arg(0))
	case o.history < rolloutAge:
		err = fmt.Errorf("-history must be at least %v, the age of the slowdown", rolloutAge)
	}
	return o, err
}

func main() {
	instance.Main("demo", func(ctx context.Context) error {
		o, err := parseFlags()
		if err != nil {
			return err
		}
		return instance.AdviseOnPorts(run(ctx, o), "make demo DEMO_FLAGS")
	})
}

func run(ctx context.Context, o options) (err error) {
	fate := "kept"
	if o.collector.DataFolder == "" {
		if o.collector.DataFolder, err = os.MkdirTemp("", "spaniel-demo-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(o.collector.DataFolder)) }()
		fate = "removed at the end"
	}
	collector, err := instance.Start(ctx, o.collector)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, collector.Stop()) }()
	fmt.Printf("Spaniel is running.\n  OTLP     %s (gRPC) and %s\n  queries  %s\n  data     %s (%s)\n\n",
		instance.Address(collector.Ports.GRPC), collector.OTLPURL(""), collector.QueryURL(""), o.collector.DataFolder, fate)
	return show(ctx, collector.Client, o)
}

// show loads the history, investigates it, and goes on with live traffic.
func show(ctx context.Context, client instance.Client, o options) error {
	began := time.Now()
	traffic := newFeed(client, began.Add(-o.history), began.Add(-rolloutAge))
	fmt.Printf("Loading the last %.0f minutes of a small shop's traffic...\n", o.history.Minutes())
	if err := traffic.catchUp(ctx); err != nil {
		return err
	}
	fmt.Printf("Stored %v in %.1f s.\n\n", traffic, time.Since(began).Seconds())
	if err := investigate(ctx, client); err != nil {
		return err
	}
	var end <-chan time.Time
	if o.untilInterrupt {
		fmt.Println("Live traffic is flowing. Press Ctrl-C to stop.")
	} else {
		fmt.Printf("Live traffic is flowing for %v. For time to try the commands: make demo DEMO_FLAGS='-for 10m'\n", o.live)
		end = time.After(o.live)
	}
	if err := traffic.follow(ctx, end); err != nil {
		return err
	}
	fmt.Printf("Stopping after %v.\n", traffic)
	return nil
}
