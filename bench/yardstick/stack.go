package main

import (
	"bytes"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

const (
	emulators = 4
	// functionPrefix is the only one in the bucket that the stack's function reads.
	functionPrefix = "spaniel"
)

// stack is Kafka, SeaweedFS and the Lambda emulator, as cmd/stack runs them.
type stack struct {
	*process
	kafka, s3, bucket, lambda, function string
	credentials                         []string
}

var stackGuide = regexp.MustCompile(`Kafka +(\S+)\s+S3 +(\S+) \(bucket (\S+), key (\S+), secret (\S+)\)\s+Lambda +(\S+) \(function (\S+)\)`)

func (v *survey) stackServers() *stack {
	if v.servers == nil {
		v.servers = startStack(v.options, emptyFolder(v.data.path("stack")))
	}
	return v.servers
}

// startStack leaves the stack's own gateway and node idle. That node gets another prefix, so the function's is free.
func startStack(o *options, folder string) *stack {
	if _, err := exec.LookPath(o.stack); err != nil {
		fail("build cmd/stack, or give -stack: %w", err)
	}
	log.Print("starting Kafka, S3 and Lambda")
	for _, name := range []string{"gateway.yaml", "node.yaml"} {
		config := must(os.ReadFile(filepath.Join(o.configs, name)))
		ensure(os.WriteFile(filepath.Join(folder, name), bytes.ReplaceAll(config, []byte("env:SPANIEL_PREFIX:-spaniel"), []byte("env:SPANIEL_IDLE_PREFIX:-idle")), 0o644))
	}
	p := startProcess(exec.Command(o.stack, "-tools", o.tools, "-binaries", filepath.Dir(o.stack), "-configs", folder,
		"-emulators", strconv.Itoa(emulators), "-grpc-port", "0", "-http-port", "0", "-query-port", "0"), folder+".log")
	said := stackGuide.FindStringSubmatch(p.awaitOutput(100*time.Millisecond, "Ctrl-C"))
	if said == nil {
		p.stop()
		fail("%s does not give the servers' addresses", p.logFile)
	}
	return &stack{
		process: p, kafka: said[1], s3: said[2], bucket: said[3], lambda: said[6], function: said[7],
		credentials: []string{"AWS_ACCESS_KEY_ID=" + said[4], "AWS_SECRET_ACCESS_KEY=" + said[5]},
	}
}
