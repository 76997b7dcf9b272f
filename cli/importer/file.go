package importer

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// File is something to import.
type File struct {
	// Name stands for it in messages.
	Name string
	// Dataset is where its plain events go, unless they or the options name one.
	Dataset string
	Open    func() (io.ReadCloser, error)
}

// Decoded gives text as UTF-8. It is UTF-16 if its byte-order mark says so.
func Decoded(text io.Reader) io.Reader {
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop))
}

// text gives the file's text, and adds the stored bytes that it reads to a count. Reading fails with the cause once ctx ends,
// even if the file is a pipe that has nothing to give.
func (f File) text(ctx context.Context, count *atomic.Int64) io.ReadCloser {
	out, in := io.Pipe()
	release := context.AfterFunc(ctx, func() { in.CloseWithError(context.Cause(ctx)) })
	go func() {
		defer release()
		in.CloseWithError(f.copyText(in, count))
	}()
	return out
}

func (f File) copyText(to io.Writer, count *atomic.Int64) error {
	stored, err := f.Open()
	if err != nil {
		return err
	}
	defer stored.Close()
	const bufferBytes = 256 << 10
	buffered := bufio.NewReaderSize(countingReader{stored, count}, bufferBytes)
	plain := io.Reader(buffered)
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) { // reading gives any error again
		if plain, err = gzip.NewReader(buffered); err != nil {
			return explainGzip(err)
		}
	}
	// The decoder gives 4 KiB at a time, and each write to the pipe waits for the other side.
	out := bufio.NewWriterSize(to, bufferBytes)
	_, err = io.Copy(out, Decoded(plain))
	if err = errors.Join(err, out.Flush()); err != nil && plain != io.Reader(buffered) {
		return explainGzip(err)
	}
	return err
}

func explainGzip(err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the gzip file is cut short")
	case errors.Is(err, gzip.ErrChecksum):
		return errors.New("the gzip file fails its checksum, so what was imported from it may be damaged too")
	}
	return fmt.Errorf("the gzip file cannot be read: %w", err)
}

type countingReader struct {
	io.Reader
	count *atomic.Int64
}

func (r countingReader) Read(into []byte) (int, error) {
	n, err := r.Reader.Read(into)
	r.count.Add(int64(n))
	return n, err
}
