// Command stack runs the production path on one machine until Ctrl-C: a gateway, Kafka, a storage node, S3 and Lambda.
// `make stack` runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/spanieldb/spaniel/internal/instance"
	"github.com/spanieldb/spaniel/internal/stack"
)

type options struct {
	tools string
	plan  stack.Plan
	ports instance.Ports
}

func parseFlags() (o options, err error) {
	o.plan.Name = "spaniel"
	flag.StringVar(&o.tools, "tools", ".tools", "the `folder` of the installed servers")
	flag.StringVar(&o.plan.Binaries, "binaries", "bin", "the `folder` that has spaniel and lambdafn")
	flag.StringVar(&o.plan.Configs, "configs", "config", "the `folder` that has gateway.yaml and node.yaml")
	flag.IntVar(&o.plan.Emulators, "emulators", 4, "how many Lambda calls can run at once")
	o.ports.BindFlags(flag.CommandLine)
	switch flag.Parse(); {
	case flag.NArg() > 0:
		err = fmt.Errorf("%q is not a flag; -help lists them", flag.Arg(0))
	case o.plan.Emulators < 1:
		err = errors.New("-emulators must be at least 1")
	}
	return o, err
}

func main() {
	instance.Main("stack", func(ctx context.Context) error {
		o, err := parseFlags()
		if err != nil {
			return err
		}
		return instance.AdviseOnPorts(run(ctx, o), "make stack STACK_FLAGS='%s'")
	})
}

func run(ctx context.Context, o options) (err error) {
	fmt.Println("Starting Kafka and SeaweedFS, which takes about 25 s...")
	servers, err := stack.Start(ctx, o.tools)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, servers.Close()) }()
	deployment, err := servers.Deploy(ctx, o.plan)
	if err != nil {
		return err
	}
	defer deployment.Lambda.Kill()
	deployment.Gateway.Ports, deployment.Node.Ports = o.ports, o.ports
	deployment.Node.Settings = stack.ThroughLambda(o.plan.Emulators)
	gateway, err := instance.Start(ctx, deployment.Gateway)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gateway.Stop()) }()
	node, err := instance.Start(ctx, deployment.Node)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Stop()) }()
	if err := sendSample(ctx, gateway.Client); err != nil {
		return err
	}
	if err := node.AwaitFresh(ctx); err != nil {
		return err
	}
	printGuide(servers, deployment.Lambda, gateway.Client, node.Client)
	return watch(ctx, servers.Kafka.Child, servers.S3.Child, gateway.Child, node.Child)
}

// watch returns when ctx or a program ends.
func watch(ctx context.Context, programs ...*instance.Child) error {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			fmt.Println("Stopping.")
			return nil
		case <-tick:
		}
		for _, program := range programs {
			if err := program.Err(); err != nil {
				return err
			}
		}
	}
}
