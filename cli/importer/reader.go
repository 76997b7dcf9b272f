package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// format is what the items of a record are.
type format uint8

const (
	plainEvent format = iota
	otlpTraces
	otlpLogs
	otlpMetrics
	jaegerTraces
)

// otlpLists has the keys under which a request lists its resources. Tempo's is "batches".
var otlpLists = map[string]format{
	"resourceSpans": otlpTraces, "resource_spans": otlpTraces, "batches": otlpTraces,
	"resourceLogs": otlpLogs, "resource_logs": otlpLogs, "resourceMetrics": otlpMetrics, "resource_metrics": otlpMetrics,
}

// item is the JSON of an OTLP resource, a Jaeger trace or an event.
type item struct {
	format format
	text   []byte
	line   int
	list   string // the key of the list that it is in, if any
	index  int
}

func (i item) name() string { return fmt.Sprintf("%s[%d]", i.list, i.index) }

// record is an object of a file, or a part of a large one. A fault anywhere in it keeps all of it out.
type record struct {
	place
	items []item
	bytes int
}

// maxRecordBytes is how much of an object is held back until its end shows that it is whole.
const maxRecordBytes = 16 << 20

// lenient leaves repeated keys and half surrogate pairs to the server, which has rules for them.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// reader finds the records of one file: objects, or arrays of them, laid out in any way.
type reader struct {
	lines   *lineReader
	decoder *jsontext.Decoder
	emit    func(record)
	report  func(problem)

	// held has the items of the object being read, and starts where what has not been emitted does.
	held record
	// doneLine is the last line of the last whole value.
	doneLine int
	// oneALine is set if that value was on one line, as the next is then likely to be.
	oneALine bool
	scratch  []byte
}

// read emits or reports all of a file's text.
func read(file string, text io.Reader, emit func(record), report func(problem)) {
	r := &reader{lines: newLineReader(text), decoder: new(jsontext.Decoder), emit: emit, report: report}
	r.held.file = file
	for {
		r.decoder.Reset(r.lines, lenient...)
		err := r.readValues()
		line := r.lines.lastFilled
		r.lines.skipStretch()
		cutOff := r.lines.err != nil && !errors.Is(r.lines.err, io.EOF)
		if cutOff {
			r.reportCutOff(err != nil)
		} else if err != nil {
			r.held.last = r.lines.lastFilled
			report(r.held.problem(line, explain(err)))
		}
		if !r.lines.nextStretch() {
			return
		}
	}
}

// reportCutOff says that the file could not be read to its end.
func (r *reader) reportCutOff(midValue bool) {
	if !midValue {
		r.begin(r.doneLine + 1)
	}
	lost := fmt.Sprintf("all from line %d on", r.held.first)
	if r.held.from != "" {
		lost = fmt.Sprintf("all from %s in line %d on", r.held.from, r.held.first)
	}
	r.report(problem{file: r.held.file, line: r.held.first, cause: r.lines.err, lost: lost})
}

func (r *reader) begin(line int) { r.held = record{place: place{file: r.held.file, first: line}} }

// readValues reads to the end of the stretch.
func (r *reader) readValues() error {
	for {
		kind := r.decoder.PeekKind()
		first := r.lines.line
		if r.begin(first); first == r.doneLine {
			r.held.from = "the end of its last whole object"
		}
		if kind != '[' && (r.oneALine || kind != '{') {
			r.lines.lone = first
		}
		var err error
		switch kind {
		case '{':
			err = r.readRecord("")
		case '[':
			err = r.eachElement(func(index int) error {
				name := fmt.Sprintf("item %d", index+1)
				r.begin(r.lines.line)
				r.held.from = name
				err := r.readRecord(name)
				if err == nil {
					r.begin(r.lines.line)
					r.held.from = fmt.Sprintf("item %d", index+2)
				}
				return err
			})
		case 0:
			if _, err = r.decoder.ReadToken(); errors.Is(err, io.EOF) {
				return nil
			} else if first > r.doneLine {
				err = errors.Join(errNotObject, err)
			}
		default:
			err = errNotObject
		}
		if err != nil {
			return err
		}
		r.doneLine, r.lines.lone, r.oneALine = r.lines.line, r.lines.line, r.lines.line == first
	}
}

// eachElement calls read when the decoder is at each element of the array that comes next.
func (r *reader) eachElement(read func(index int) error) error {
	_, err := r.decoder.ReadToken()
	for index := 0; err == nil && r.decoder.PeekKind() != ']'; index++ {
		err = read(index)
	}
	if err == nil {
		_, err = r.decoder.ReadToken()
	}
	return err
}

// readRecord reads an object, which has a name if it is an item of an array.
func (r *reader) readRecord(name string) error {
	line := r.lines.line
	if r.decoder.PeekKind() != '{' {
		err := r.decoder.SkipValue()
		if err == nil {
			r.report(place{r.held.file, line, r.lines.line, name, name}.problem(line, errNotObject))
		}
		return err
	}
	text, listed, err := r.readObject(r.scratch[:0], true)
	if r.scratch = text; err != nil {
		return err
	} else if !listed && len(text) > len("{}") { // which is an empty OTLP request
		r.hold(item{format: formatOf(text), text: bytes.Clone(text), line: line})
	}
	r.release(name)
	return nil
}

func (r *reader) hold(i item) {
	r.held.items, r.held.bytes, r.lines.itemBytes = append(r.held.items, i), r.held.bytes+len(i.text), 0
}

// release emits what is held, which ends with a named item or else with its line.
func (r *reader) release(to string) {
	if r.held.last, r.held.to = r.lines.line, to; len(r.held.items) > 0 {
		r.emit(r.held)
	}
	r.begin(r.lines.line)
	r.lines.itemBytes = 0
}

// readObject holds the items of an object's lists of resources or traces. If it has no such list, it appends the object to text.
func (r *reader) readObject(text []byte, outermost bool) (_ []byte, listed bool, err error) {
	if _, err = r.decoder.ReadToken(); err != nil {
		return nil, false, err
	}
	text = append(text, '{')
	for r.decoder.PeekKind() != '}' {
		start := len(text)
		if text, err = r.appendValue(text); err != nil {
			return nil, false, err
		}
		key, isList := text[start+1:len(text)-1], false
		switch text = append(text, ':'); {
		case r.decoder.PeekKind() == '[' && (otlpLists[string(key)] != plainEvent || string(key) == "data"):
			text, isList, err = r.readList(text, string(key))
		case r.decoder.PeekKind() == '{' && outermost && string(key) == "result": // of version 3 of Jaeger's API
			text, isList, err = r.readObject(text, false)
		default:
			text, err = r.appendValue(text)
		}
		if err != nil {
			return nil, false, err
		}
		text, listed = append(text, ','), listed || isList
	}
	_, err = r.decoder.ReadToken()
	return append(bytes.TrimSuffix(text, []byte(",")), '}'), listed, err
}

func (r *reader) appendValue(text []byte) ([]byte, error) {
	value, err := r.decoder.ReadValue()
	return append(text, value...), err
}

// readList holds the items of an array. If they turn out to be a field of a plain event, it appends the array to text.
func (r *reader) readList(text []byte, key string) (_ []byte, listed bool, err error) {
	kind, listed := otlpLists[key]
	text, listed = append(text, '['), listed && key != "batches" // which an event may have too
	err = r.eachElement(func(index int) error {
		next := item{line: r.lines.line, list: key, index: index}
		value, err := r.decoder.ReadValue()
		if err != nil {
			return err
		}
		if index == 0 && key == "data" {
			kind = formatOf(value)
		} else if index == 0 && key == "batches" && !hasKey(value, "resource") {
			kind = plainEvent
		}
		if listed = kind != plainEvent; !listed {
			text = append(append(text, value...), ',')
			return nil
		}
		if r.held.bytes > maxRecordBytes {
			last := r.held.items[len(r.held.items)-1]
			r.release(last.name())
			r.held.first, r.held.from = next.line, next.name()
		}
		next.format, next.text = kind, bytes.Clone(value)
		r.hold(next)
		return nil
	})
	return append(bytes.TrimSuffix(text, []byte(",")), ']'), listed, err
}

// formatOf tells a Jaeger trace from a plain event.
func formatOf(object []byte) format {
	if hasKey(object, "spans") && (hasKey(object, "processes") || hasKey(object, "traceID") && bytes.Contains(object, []byte(`"operationName"`))) {
		return jaegerTraces
	}
	return plainEvent
}

func hasKey(object []byte, key string) bool {
	return bytes.Contains(object, []byte(key)) && membersOf(object).get(key) != nil
}
