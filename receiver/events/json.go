package events

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spanieldb/spaniel/backend/encoding"
)

type jsonReader struct {
	body    []byte
	decoder *jsontext.Decoder
	fault   error
}

// newJSONReader leaves repeated keys and invalid UTF-8 to the exporter, which has rules for them.
func newJSONReader(body []byte) *jsonReader {
	return &jsonReader{body: body, decoder: jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
}

func (r *jsonReader) peek() shape {
	switch r.decoder.PeekKind() {
	case '{':
		return objectShape
	case '[':
		return arrayShape
	}
	return scalarShape
}

// step passes a bracket.
func (r *jsonReader) step() {
	if r.fault == nil {
		_, r.fault = r.decoder.ReadToken()
	}
}

func (r *jsonReader) enter() { r.step() }

func (r *jsonReader) more() bool {
	switch r.decoder.PeekKind() {
	case '}', ']', 0:
		r.step()
		return false
	}
	return r.fault == nil
}

// literal reads a value as it is written in the body.
func (r *jsonReader) literal() string {
	if r.fault == nil {
		var value jsontext.Value
		if value, r.fault = r.decoder.ReadValue(); r.fault == nil {
			return encoding.AsString(r.body[r.offset()-len(value) : r.offset()])
		}
	}
	return "null"
}

func (r *jsonReader) scalar(into pcommon.Value) bool {
	switch literal := r.literal(); literal[0] {
	case '"':
		into.SetStr(unquote(literal))
	case 't', 'f':
		into.SetBool(literal[0] == 't')
	case 'n':
	default:
		setNumber(into, literal, !strings.ContainsAny(literal, ".eE"))
	}
	return true
}

func (r *jsonReader) text() string {
	switch literal := r.literal(); literal[0] {
	case '"':
		return unquote(literal)
	case 'n':
		return ""
	default:
		return literal
	}
}

func unquote(literal string) string {
	if !strings.Contains(literal, `\`) {
		return literal[1 : len(literal)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, literal) // it fails only for invalid UTF-8, which it replaces
	return encoding.AsString(text)
}

func (r *jsonReader) skip()       { r.literal() }
func (r *jsonReader) offset() int { return int(r.decoder.InputOffset()) }
func (r *jsonReader) err() error  { return r.fault }
