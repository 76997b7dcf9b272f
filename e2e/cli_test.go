package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/internal/instance"
	"github.com/spanieldb/spaniel/internal/shop"
)

// wrapper keeps the examples that start a server off the usual ports, and short.
const wrapper = `spaniel() {
  case $1 in
    demo) "$BINARY" demo --history 15m "${@:2}" --grpc-port 0 --http-port 0 --query-port 0 --for 0 ;;
    --config) (cd "$CHECKOUT" && "$BINARY" validate "$@") ;;
    *) "$BINARY" "$@" ;;
  esac
}
`

// shell runs a line in a folder that is also its home, with the commands pointed at the server. It gives both outputs.
func (s *server) shell(folder, line string) (out, notes string) {
	s.t.Helper()
	checkout, err := filepath.Abs(repository)
	require.NoError(s.t, err)
	command := exec.CommandContext(s.t.Context(), "bash", "-o", "pipefail", "-c", wrapper+line)
	var stderr strings.Builder
	command.Dir, command.Stderr = folder, &stderr
	command.Env = append(os.Environ(), "HOME="+folder, "BINARY="+s.options.Binary, "CHECKOUT="+checkout, "SPANIEL_SERVER="+s.QueryURL(""), "SPANIEL_OTLP="+s.OTLPURL(""))
	stdout, err := command.Output()
	require.NoError(s.t, err, "%s\n%s", line, &stderr)
	return string(stdout), stderr.String()
}

// writeExampleFiles makes the files that the examples name.
func (s *server) writeExampleFiles(folder string) {
	now := time.Now()
	traces, logs := shop.New(1, now.Add(-20*time.Minute), now.Add(-15*time.Minute)).Until(now)
	spanText, err := new(ptrace.JSONMarshaler).MarshalTraces(traces)
	require.NoError(s.t, err)
	logText, err := new(plog.JSONMarshaler).MarshalLogs(logs)
	require.NoError(s.t, err)
	for name, text := range map[string]string{
		"traces.jsonl": string(spanText), "logs.json": string(logText), "deploys.jsonl": fmt.Sprintf(`{"finished_at": %q}`, now.Format(time.RFC3339)),
		"jaeger-download.json": `{"data": [{"processes": {"p1": {"serviceName": "cart"}}, "spans": [
			{"traceID": "4bf92f3577b34da6a3ce929d0e0e4736", "spanID": "1", "operationName": "get", "startTime": 1, "processID": "p1"}]}]}`,
	} {
		require.NoError(s.t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	s.shell(folder, "gzip traces.jsonl && mkdir -p .local/share && ln -s "+s.options.DataFolder+" .local/share/spaniel")
}

func TestTheExamplesOfTheManualAndTheHelpWork(t *testing.T) {
	s, folder := serve(t, nil), t.TempDir()
	s.writeExampleFiles(folder)
	manual, err := os.ReadFile(filepath.Join(repository, "docs", "cli.md"))
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	commands := []string{"demo", "import", "query", "trace", "inspect"}
	require.Len(t, blocks, len(commands))
	listing, _ := s.shell(folder, "spaniel --help")
	for _, command := range append(commands, "") {
		help, _ := s.shell(folder, "spaniel "+command+" --help")
		examples := regexp.MustCompile(`(?s)Examples:\n(.+?)\n\n`).FindStringSubmatch(help)
		require.NotNil(t, examples, command)
		blocks = append(blocks, examples)
		assert.Contains(t, listing, "\n  "+command)
	}
	for _, block := range blocks {
		if strings.Contains(block[1], "inspect") {
			s.flush()
		}
		for line := range strings.Lines(block[1]) {
			out, notes := s.shell(folder, line)
			assert.NotRegexp(t, "Nothing matches|Warning", notes, line)
			assert.True(t, out != "" || strings.Contains(line, " > ") || strings.Contains(line, "--config"), line)
		}
	}
	assert.Contains(t, listing, "\n  validate")
}

func TestImportFitsTheLimitsOfTheRealReceivers(t *testing.T) {
	s := serve(t, instance.Settings{"receivers::otlp::protocols::http::max_request_body_size": 50_000, queryKey + "max_events_body_size": 50_000})
	folder := t.TempDir()
	s.writeExampleFiles(folder)
	out, _ := s.shell(folder, `seq -f '{"n": %g}' 20000 | spaniel import traces.jsonl.gz -`)
	assert.Contains(t, strings.ReplaceAll(out, ",", ""), fmt.Sprintf("Imported %d spans and 20000 events.", s.count(isSpan)))
	assert.Equal(t, 20_000, s.count(filter("n", "exists", nil)))
}

func TestCapturesImportWhole(t *testing.T) {
	for name, spans := range map[string]int{
		"otel-demo-astronomy": 64_151, "deathstarbench-hotel": 66_000, "zipkin-lens": 1_293,
		"llm-agent-kagent": 366, "jaeger-fixtures": 38, "otlp-spec-example": 1,
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := os.Stat(filepath.Join(captureFolder, name+captureSuffix)); err != nil {
				t.Skip(err)
			}
			s := serve(t, nil)
			out, notes := s.shell(captureFolder, "spaniel import "+name+captureSuffix)
			assert.Contains(t, strings.ReplaceAll(out, ",", ""), fmt.Sprintf("Imported %d span", spans))
			assert.Empty(t, notes)
			assert.Equal(t, spans, s.count(isSpan))
			if check, ok := knownFacts[name]; ok {
				check(s)
			}
		})
	}
}
