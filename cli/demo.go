package cli

import (
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/spanieldb/spaniel/cli/demo"
	"github.com/spanieldb/spaniel/cli/terminal"
	"github.com/spanieldb/spaniel/internal/instance"
	"github.com/spanieldb/spaniel/internal/shop"
)

const (
	demoName = "demo"
	// unattendedLive is how long live traffic lasts when nobody is there to press Ctrl-C.
	unattendedLive = 5 * time.Second
	maxDemoRate    = 10_000
)

func demoCommand() *cobra.Command {
	var o demo.Options
	command := &cobra.Command{
		Use:   demoName,
		Short: "Run Spaniel with a made-up shop's traffic, which has a slowdown to find",
		Long: `Runs Spaniel on this machine with no config file, loads the past traffic of a made-up shop, and goes on with live traffic.
One build of one service became slow 15 minutes ago. It prints the UI's address, and the queries that find that build.`,
		Example: `  spaniel demo
  spaniel demo --grpc-port 0 --http-port 0 --query-port 0
  spaniel demo --data demo-data --history 30m --rate 10 --for 2s`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if o.History < demo.RolloutAge {
				return usagef("--history must be at least %v, the age of the slowdown", demo.RolloutAge)
			} else if !(o.Rate >= 1 && o.Rate <= maxDemoRate) {
				return usagef("--rate must be from 1 to %d", maxDemoRate)
			}
			if !command.Flags().Changed("for") {
				o.Live, o.UntilInterrupt = unattendedLive, terminal.Is(os.Stdin) && terminal.Is(command.OutOrStdout())
			}
			signal.Ignore(syscall.SIGPIPE) // a closed pipe must not end the command before it has cleaned up
			ctx, stop := interruptible(command)
			defer stop()
			return instance.AdviseOnPorts(demo.Run(ctx, o, command.OutOrStdout()), "spaniel demo %s")
		},
	}
	flags, ports := command.Flags(), flag.NewFlagSet("", flag.ContinueOnError)
	flags.DurationVar(&o.History, "history", 2*time.Hour, "how much past traffic to load first")
	flags.Float64Var(&o.Rate, "rate", shop.DefaultRate, "the shop's `requests` a second")
	flags.DurationVar(&o.Live, "for", 0, fmt.Sprintf("end after so much live traffic (default: at Ctrl-C, or %v with no terminal)", unattendedLive))
	flags.StringVar(&o.Collector.DataFolder, "data", "", "a data `folder` to use and keep (default: one that is thrown away)")
	o.Collector.Ports.BindFlags(ports)
	flags.AddGoFlagSet(ports)
	flags.StringVar(&o.Collector.Config, "config", "", "a config `file` to run (default: the built-in config/local.yaml)")
	flags.StringVar(&o.Collector.Binary, "binary", "", "a Collector `program` to run (default: this one)")
	return command
}

// withDoubleDashes lets the demo's flags have one dash, as those of `make stack` do.
func withDoubleDashes(command *cobra.Command, arguments []string) []string {
	if command.Name() != demoName {
		return arguments
	}
	command.InitDefaultHelpFlag()
	arguments = slices.Clone(arguments)
	for i, argument := range arguments {
		if name, _, _ := strings.Cut(argument, "="); strings.HasPrefix(name, "-") && command.Flags().Lookup(name[1:]) != nil {
			arguments[i] = "-" + argument
		}
	}
	return arguments
}
