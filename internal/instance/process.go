// Package instance runs the spaniel binary as a child process and talks to it, for the demo and the end-to-end tests.
package instance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// stopTime is how long a process has to shut down before it is killed.
const stopTime = 30 * time.Second

// ErrPortTaken marks a start that failed because something else listens on one of the ports.
var ErrPortTaken = errors.New("a port is in use by another program")

// Settings override keys of the config file. A key is a path, such as "receivers::spaniel_query::query_timeout".
type Settings map[string]any

// Options says how to run the binary.
type Options struct {
	Binary, Config string
	DataFolder     string
	Ports          Ports
	Settings       Settings
}

// Command gives the command that runs the binary with these options, after any arguments such as a subcommand.
func (o Options) Command(arguments ...string) (*exec.Cmd, error) {
	settings := o.Ports.settings()
	maps.Copy(settings, o.Settings)
	overrides, err := json.Marshal(settings) // JSON is also YAML
	command := exec.Command(o.Binary, append(arguments, "--config", o.Config, "--config", "env:SPANIEL_OVERRIDES")...)
	command.Env = append(os.Environ(), "SPANIEL_DATA_DIR="+o.DataFolder, "SPANIEL_OVERRIDES="+string(overrides), "AWS_EC2_METADATA_DISABLED=true")
	return command, err
}

// Process is a running collector, and a client of it.
type Process struct {
	Client
	command *exec.Cmd
	output  *output
	exited  chan struct{}
	exitErr error // set before exited is closed
}

// Start returns once the collector is healthy. If it is not, the error has its output and no process is left.
func Start(ctx context.Context, options Options) (*Process, error) {
	// A port that was free when it was picked can be taken before the collector binds it.
	const tries = 3
	for try := 1; ; try++ {
		p, err := startOnce(ctx, options)
		if !errors.Is(err, ErrPortTaken) || options.Ports != (Ports{}) || try == tries {
			return p, err
		}
	}
}

func startOnce(ctx context.Context, options Options) (_ *Process, err error) {
	if options.Ports, err = options.Ports.pickFree(); err != nil {
		return nil, err
	}
	p := &Process{Client: newClient(options.Ports), output: new(output), exited: make(chan struct{})}
	if p.command, err = options.Command(); err != nil {
		return nil, err
	}
	p.command.Stdout, p.command.Stderr = p.output, p.output
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.exitErr = p.command.Wait()
		close(p.exited)
	}()
	if err := p.awaitHealthy(ctx); err != nil {
		p.Kill()
		return nil, err
	}
	return p, nil
}

func (p *Process) awaitHealthy(ctx context.Context) error {
	// Until the collector says this, whatever answers on its ports may be another program.
	const listening = "Everything is ready"
	for {
		select {
		case <-p.exited:
			if strings.Contains(p.Output(), syscall.EADDRINUSE.Error()) {
				return fmt.Errorf("%w: %w", ErrPortTaken, p.Err())
			}
			return p.Err()
		case <-ctx.Done():
			return fmt.Errorf("waiting for the collector: %w; its output was:\n%s", ctx.Err(), p.Output())
		case <-time.After(10 * time.Millisecond):
		}
		if strings.Contains(p.Output(), listening) {
			if _, err := p.Call(ctx, http.MethodGet, "/healthz", ""); err == nil {
				return nil
			}
		}
	}
}

// Output is what the collector has printed so far.
func (p *Process) Output() string { return p.output.String() }

// Err is nil while the collector runs. After that it says how it ended, with its output.
func (p *Process) Err() error {
	select {
	case <-p.exited:
		return fmt.Errorf("the collector ended (%s); its output was:\n%s", p.command.ProcessState, p.Output())
	default:
		return nil
	}
}

// Stop asks the collector to shut down and waits for it. It gives an error unless the exit was clean.
func (p *Process) Stop() error {
	p.http.CloseIdleConnections()
	_ = p.command.Process.Signal(syscall.SIGTERM) // it fails only if the process has ended
	select {
	case <-p.exited:
	case <-time.After(stopTime):
		p.Kill()
	}
	if p.exitErr != nil {
		return p.Err()
	}
	return nil
}

// Kill ends the collector as kill -9 does, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.command.Process.Kill() // it fails only if the process has ended
	<-p.exited
}
