//go:build stack

package e2e

import (
	"encoding/json"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func testStackCommand(t *testing.T) {
	t.Run("its guide works, and Ctrl-C leaves nothing", func(t *testing.T) {
		t.Parallel()
		run := runStack(t)
		family := run.followGuide()
		for _, member := range family {
			requireOnlyLoopback(t, member)
		}
		require.NoError(t, run.Process.Signal(os.Interrupt))
		require.NoError(t, run.Wait())
		requireEnded(t, family)
		left, err := os.ReadDir(run.temporary)
		require.NoError(t, err)
		assert.Empty(t, left)
	})
	t.Run("kill -9 leaves no process", func(t *testing.T) {
		if runtime.GOOS != "linux" {
			t.Skip("only Linux ends children with their parent")
		}
		t.Parallel()
		run := runStack(t)
		family := run.followGuide()
		removeSocketFilesLater(t, family)
		require.NoError(t, run.Process.Kill())
		require.EqualError(t, run.Wait(), "signal: killed")
		requireEnded(t, family)
	})
}

// stackRun is cmd/stack on free ports, once it has printed its guide.
type stackRun struct {
	*exec.Cmd
	t                *testing.T
	guide, temporary string
}

func runStack(t *testing.T) *stackRun {
	run := &stackRun{t: t, temporary: t.TempDir(), Cmd: exec.CommandContext(t.Context(), filepath.Join(binaries, "stack"),
		"-tools", toolsFolder, "-configs", configFolder, "-binaries", binaries, "-grpc-port", "0", "-http-port", "0", "-query-port", "0")}
	run.Env = append(os.Environ(), "TMPDIR="+run.temporary)
	stdout, err := run.StdoutPipe()
	require.NoError(t, err)
	run.Stderr = run.Stdout
	require.NoError(t, run.Start())
	var running bool
	run.guide, running = readUntil(stdout, "Press Ctrl-C")
	require.True(t, running, run.guide)
	return run
}

// followGuide runs the printed commands, and gives all the processes that then run.
func (r *stackRun) followGuide() []*process.Process {
	query := regexp.MustCompile(`curl -s '([^']+)' -d '([^']+)'`).FindStringSubmatch(r.guide)
	flush := regexp.MustCompile(`curl -s -X POST '([^']+)'`).FindStringSubmatch(r.guide)
	require.True(r.t, query != nil && flush != nil, r.guide)
	ask := func(tier string) (a answer) {
		require.NoError(r.t, json.Unmarshal([]byte(imitateCurl(r.t, query[1], query[2])), &a))
		assert.Equal(r.t, []string{tier}, a.tiers())
		return a
	}
	before := ask("head")
	imitateCurl(r.t, flush[1], "{}")
	assert.Equal(r.t, before.Data, ask("lambda").Data)

	family := withDescendants(r.t, &process.Process{Pid: int32(r.Process.Pid)})
	var names []string
	for _, member := range family {
		name, err := member.Name()
		require.NoError(r.t, err)
		names = append(names, name)
	}
	require.Subset(r.t, names, []string{"stack", "java", "weed", "aws-lambda-rie", "lambdafn", "spaniel"})
	return family
}

func withDescendants(t *testing.T, parent *process.Process) []*process.Process {
	children, err := parent.Children()
	require.NoError(t, err)
	family := []*process.Process{parent}
	for _, child := range children {
		family = append(family, withDescendants(t, child)...)
	}
	return family
}

func requireOnlyLoopback(t *testing.T, p *process.Process) {
	sockets, err := p.Connections()
	require.NoError(t, err)
	for _, socket := range sockets {
		if local, err := netip.ParseAddr(socket.Laddr.IP); err == nil { // the others are Unix sockets
			assert.True(t, local.IsLoopback(), "process %d has %v", p.Pid, socket)
		}
	}
}

// removeSocketFilesLater cleans up for SeaweedFS, which has some outside its folder.
func removeSocketFilesLater(t *testing.T, family []*process.Process) {
	for _, member := range family {
		sockets, err := member.Connections()
		require.NoError(t, err)
		for _, socket := range sockets {
			if path := socket.Laddr.IP; strings.HasPrefix(path, "/tmp/seaweedfs-") {
				t.Cleanup(func() { assert.NoError(t, os.RemoveAll(path)) })
			}
		}
	}
}

func requireEnded(t *testing.T, family []*process.Process) {
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		for _, member := range family {
			status, err := member.Status()
			assert.True(c, err != nil || slices.Contains(status, process.Zombie), "process %d is still there", member.Pid)
		}
	}, patience, pause)
}
