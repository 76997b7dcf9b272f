package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// maxItemBytes bounds what must be in memory at once: an OTLP resource with its spans or logs, a Jaeger trace, or an event.
const maxItemBytes = 256 << 20

var errItemTooLarge = fmt.Errorf("one resource, trace or event is over the limit of %d MiB", maxItemBytes>>20)

const byteOrderMark = "\uFEFF"

// lineReader feeds a JSON decoder at most a line at a time, so that it knows which line the decoder is on.
// It also cuts the text into stretches, each of which ends in io.EOF, so that a broken value cannot swallow the next.
// A stretch ends before a line that starts with a brace, unless the text so far calls for a value there.
type lineReader struct {
	source *bufio.Reader
	// line is the last that was begun, and lastFilled the last that was not blank.
	line, lastFilled int
	// lone is a line that is not expected to go on in the next, whatever it ends in.
	lone int
	// itemBytes is what has been read since it was last set to 0.
	itemBytes int
	// err is why the source gives no more.
	err error

	unread  []byte // of the current line
	midLine bool
	begun   bool // the stretch has more than white space
	last    byte // of those
}

func newLineReader(text io.Reader) *lineReader {
	const bufferBytes = 256 << 10
	return &lineReader{source: bufio.NewReaderSize(text, bufferBytes)}
}

func (r *lineReader) Read(into []byte) (int, error) {
	if r.itemBytes > maxItemBytes {
		return 0, errItemTooLarge
	} else if len(r.unread) == 0 && !r.fill() {
		return 0, io.EOF
	}
	n := copy(into, r.unread)
	r.unread, r.itemBytes = r.unread[n:], r.itemBytes+n
	return n, nil
}

// fill reads more of the stretch, and reports false at its end.
func (r *lineReader) fill() bool {
	if r.err != nil || !r.midLine && r.atNextStretch() {
		return false
	}
	text, err := r.source.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		r.err = err
	}
	if len(text) == 0 {
		return false
	} else if !r.midLine {
		r.line++
	}
	r.unread, r.midLine = text, text[len(text)-1] != '\n'
	if filled := bytes.TrimRight(text, " \t\r\n"); len(filled) > 0 {
		r.begun, r.last, r.lastFilled = true, filled[len(filled)-1], r.line
	}
	return true
}

func (r *lineReader) atNextStretch() bool {
	start, _ := r.source.Peek(len(byteOrderMark) + 1)  // the source gives its error again
	if bytes.HasPrefix(start, []byte(byteOrderMark)) { // of files that were joined
		start = start[len(byteOrderMark):]
		_, _ = r.source.Discard(len(byteOrderMark))
	}
	return r.begun && len(start) > 0 && start[0] == '{' && (r.lastFilled == r.lone || strings.IndexByte(",[:", r.last) < 0)
}

// skipStretch drops what is left of the stretch.
func (r *lineReader) skipStretch() {
	for r.unread = nil; r.fill(); {
		r.unread = nil
	}
}

// nextStretch reports false at the end of the text.
func (r *lineReader) nextStretch() bool {
	r.begun, r.itemBytes = false, 0
	return r.err == nil
}
