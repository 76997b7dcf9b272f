package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"

	"github.com/spanieldb/spaniel/cli/client"
)

// refuse has the server answer with a status wherever one is given, for all but queries.
func (f *fixture) refuse(status func(body []byte) int) {
	f.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(r.URL.Path, "/1/query") {
			return false
		}
		code := status(bodyOf(r))
		if code != 0 {
			http.Error(w, "not this one", code)
		}
		return code != 0
	}
}

func when(condition bool, status int) int {
	if condition {
		return status
	}
	return 0
}

func TestRequestsShrinkToTheServersLimit(t *testing.T) {
	f := start(t)
	f.refuse(func(body []byte) int { return when(len(body) > 2000, http.StatusRequestEntityTooLarge) })
	r := f.run(request(1, 500)+strings.Repeat(logRequest+plainEvent, 100)+strings.Replace(request(2, 2), "né", strings.Repeat("x", 3000), 1), "import")
	assert.Contains(t, r.out, "Imported 501 spans, 100 log records and 100 events.")
	assert.Regexp(t, `^stdin:202: not this one \(status 413 .*Not imported: 1 span of those in line 202.\n`, r.err)
	assert.Equal(t, "web lib 501", f.table("-w", "span.kind exists", "-g", "service.name,library.name"))
	assert.Equal(t, "701", f.table())
}

func TestOneRefusedSpanDoesNotTakeItsRequestWithIt(t *testing.T) {
	f := start(t)
	f.refuse(func(body []byte) int { return when(bytes.Contains(body, []byte("né 77")), http.StatusBadRequest) })
	r := f.run(request(1, 5)+request(2, 100)+request(3, 5), "import")
	assert.Equal(t, exitIncomplete, r.status)
	assert.Contains(t, r.err, "Not imported: 1 span of those in line 2.")
	assert.Equal(t, "109", f.table())
}

func TestABusyServerIsTriedAgain(t *testing.T) {
	f := start(t)
	var requests atomic.Int64
	f.refuse(func([]byte) int {
		return map[int64]int{1: http.StatusTooManyRequests, 2: http.StatusServiceUnavailable}[requests.Add(1)]
	})
	r := f.run(logRequest, "import")
	assert.Zero(t, r.status)
	assert.Contains(t, r.err, "Trying again")
	assert.Equal(t, "1", f.table())

	f.refuse(func([]byte) int { return http.StatusServiceUnavailable })
	r = f.run(logRequest, "import", "--retry-for", "200ms")
	assert.Equal(t, exitUnavailable, r.status)
	assert.Contains(t, r.err, "Not imported: 1 log record in line 1.")
}

func TestPartialRefusalsAreReported(t *testing.T) {
	f := start(t)
	f.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
		response := plogotlp.NewExportResponse()
		response.PartialSuccess().SetRejectedLogRecords(2)
		response.PartialSuccess().SetErrorMessage("too old")
		body, err := response.MarshalProto()
		w.Header().Set("Content-Type", client.Protobuf)
		_, _ = w.Write(body)
		return assert.NoError(t, err)
	}
	r := f.run(strings.Repeat(logRequest, 5), "import")
	assert.Equal(t, exitIncomplete, r.status)
	assert.Contains(t, r.out, "Imported 3 log records.")
	assert.Contains(t, r.err, "too old. Not imported: 2 log records of lines 1 to 5.")
}

func TestOnlyAnAcknowledgementCountsAsImported(t *testing.T) {
	for want, reply := range map[string]http.HandlerFunc{
		"May or may not be imported: 1 log record": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"not the right port":                       func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
		"has moved to /login":                      http.RedirectHandler("/login", http.StatusFound).ServeHTTP,
		"$SPANIEL_TOKEN":                           func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
	} {
		f := start(t)
		var requests atomic.Int64
		f.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			requests.Add(1)
			reply(w, r)
			return true
		}
		r := f.run(logRequest, "import")
		assert.NotZero(t, r.status)
		assert.Empty(t, r.out)
		assert.Contains(t, r.err, want)
		assert.EqualValues(t, 1, requests.Load())
	}
}

func TestSpansNeverGoToAGuessedPort(t *testing.T) {
	f := start(t)
	r := f.run(request(1, 1), "import", "--server", f.url)
	assert.Equal(t, exitUsage, r.status)
	assert.Contains(t, r.err, "--otlp")
	assert.Equal(t, "0", f.table())
}

func TestAStoppedImportAccountsForEveryLine(t *testing.T) {
	f := start(t)
	const lines = 120_000
	var text strings.Builder
	for line := range lines {
		fmt.Fprintf(&text, "{\"ts\":1,\"line\":%d}\n", line+1)
	}
	var requests atomic.Int64
	f.refuse(func([]byte) int { return when(requests.Add(1) > 2, http.StatusForbidden) })
	r := f.run("", "import", f.write("a.jsonl", text.String()), f.write("b.jsonl", plainEvent))
	require.Equal(t, exitIncomplete, r.status)
	assert.Regexp(t, `b.jsonl.*Not imported: (the whole file|line 1|all from line 1 on)`, r.err)
	left := lines
	for _, match := range regexp.MustCompile(`a.jsonl.*(?:lines (\d+) to (\d+)|from line (\d+) on)`).FindAllStringSubmatch(r.err, -1) {
		first, last := match[1]+match[3], lines
		if match[2] != "" {
			last, _ = strconv.Atoi(match[2])
		}
		assert.Equal(t, "0", f.table("-w", "line >= "+first, "-w", fmt.Sprint("line <= ", last)), match[0])
		from, _ := strconv.Atoi(first)
		left -= last - from + 1
	}
	assert.Equal(t, strconv.Itoa(left), f.table(), r.err)
	assert.Contains(t, strings.ReplaceAll(r.out, ",", ""), fmt.Sprintf("Imported %d events.", left))
}

func TestAnInterruptEndsAnImportThatWaitsForInput(t *testing.T) {
	start(t)
	input, feed := io.Pipe()
	defer feed.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(feed, plainEvent)
		interrupt()
	}()
	r, _ := runWith(ctx, input, "import")
	assert.Equal(t, exitFailed, r.status)
	assert.Contains(t, r.err, "the import was interrupted")
}
