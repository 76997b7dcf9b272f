package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// patience is how long a server may take to start, to accept a request or to show its rows.
const patience = 2 * time.Minute

// process is a server that the harness started. It does not outlive the harness.
type process struct {
	cmd     *exec.Cmd
	logFile string
	exited  chan struct{}
}

func startProcess(cmd *exec.Cmd, logFile string) *process {
	p := &process{cmd: cmd, logFile: logFile, exited: make(chan struct{})}
	output := must(os.Create(logFile))
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	ensure(cmd.Start())
	go func() {
		_ = cmd.Wait() // await reports how it ended
		close(p.exited)
	}()
	return p
}

// stop may be called again.
func (p *process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // it fails if the process has ended
	select {
	case <-p.exited:
	case <-time.After(30 * time.Second):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

// await tries until there is no error. If the process ends or time runs out, it stops the process and fails.
func (p *process) await(interval time.Duration, try func() error) {
	deadline := time.Now().Add(patience)
	for err := try(); err != nil; err = try() {
		select {
		case <-p.exited:
			fail("%s ended (%v); see %s", p.cmd.Path, p.cmd.ProcessState, p.logFile)
		case <-time.After(interval):
		}
		if time.Now().After(deadline) {
			p.stop()
			fail("gave up waiting for %s: %w", p.cmd.Path, err)
		}
	}
}

// awaitOutput gives all that the process has written once that has some text.
func (p *process) awaitOutput(interval time.Duration, text string) string {
	var output []byte
	p.await(interval, func() error {
		if output = must(os.ReadFile(p.logFile)); !bytes.Contains(output, []byte(text)) {
			return fmt.Errorf("%s does not say %q", p.logFile, text)
		}
		return nil
	})
	return string(output)
}

// proc gives a number from a file in /proc/PID: the nth field after a marker.
func (p *process) proc(file, marker string, n int) float64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.cmd.Process.Pid, file))
	_, after, found := strings.Cut(string(text), marker)
	if !found {
		fail("%s has ended; see %s", p.cmd.Path, p.logFile)
	}
	return must(strconv.ParseFloat(strings.Fields(after)[n], 64))
}

func (p *process) cpuSeconds() float64 {
	const userField, systemField, ticksPerSecond = 11, 12, 100
	return (p.proc("stat", ") ", userField) + p.proc("stat", ") ", systemField)) / ticksPerSecond
}

func (p *process) peakRSS() int64 { return int64(p.proc("status", "VmHWM:", 0)) << 10 }

// heapRSS is the resident memory that is not a mapped file.
func (p *process) heapRSS() int64 { return int64(p.proc("status", "RssAnon:", 0)) << 10 }

// freeAddresses gives different ports of 127.0.0.1 on which nothing listened a moment ago.
func freeAddresses(n int) (addresses []string) {
	for range n {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}
