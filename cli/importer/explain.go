package importer

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var errNotObject = errors.New("this is not a JSON object")

// explain words a decoder's error for those who have the file before them.
func explain(err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	says := func(text string) bool { return isSyntax && strings.Contains(syntax.Err.Error(), text) }
	switch {
	case errors.Is(err, errItemTooLarge):
		return errItemTooLarge
	case errors.Is(err, io.ErrUnexpectedEOF), says(`'\n' in string`), says(`'\r' in string`):
		return errors.New("the JSON is cut short: it ends in the middle of a value")
	case says(`'\x00'`):
		return errors.New("this has zero bytes, so it is binary, UTF-32, or UTF-16 without a byte-order mark; save it as UTF-8 JSON")
	case errors.Is(err, errNotObject):
		return errors.New("this is not a JSON object, as OTLP JSON, Jaeger JSON and events are")
	case says(`'N' at start of value`), says(`'I' at start of value`):
		return fmt.Errorf("the JSON is not valid: %w; NaN and Infinity must be in quotes", syntax.Err)
	case says(`',' at start of value`):
		return errors.New("the JSON is not valid: it has a comma too many")
	case isSyntax:
		return fmt.Errorf("the JSON is not valid: %w", syntax.Err)
	}
	return err
}
