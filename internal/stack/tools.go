// Package stack runs the real servers that Spaniel works with in production, or the nearest to them that run on one machine:
// Apache Kafka, SeaweedFS for S3, and AWS's Lambda runtime interface emulator. All listen on free ports of 127.0.0.1.
package stack

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Tools is the absolute path of the folder that `make tools` fills.
type Tools string

// FindTools checks that a folder has the servers.
func FindTools(folder string) (Tools, error) {
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return "", err
	}
	tools := Tools(absolute)
	for _, path := range []string{filepath.Dir(tools.kafkaJars()), tools.weed(), tools.emulator()} {
		if _, err := os.Stat(path); err != nil {
			return "", fmt.Errorf("run `make tools` first: %w", err)
		}
	}
	return tools, nil
}

func (t Tools) kafkaJars() string { return filepath.Join(string(t), "kafka", "*") }
func (t Tools) weed() string      { return filepath.Join(string(t), "seaweedfs", "bin", "weed") }
func (t Tools) emulator() string  { return filepath.Join(string(t), "emulator", "aws-lambda-rie") }

// place is where a server's program and its files are.
type place struct {
	tools  Tools
	folder string
}

// confine runs a command in the folder, with none of the user's settings or credentials.
func (p place) confine(command *exec.Cmd, env ...string) *exec.Cmd {
	command.Dir = p.folder
	command.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.folder, "TMPDIR=" + p.folder}, env...)
	return command
}
