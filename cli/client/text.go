package client

import "github.com/go-json-experiment/json/jsontext"

// Text gives a JSON string's content, and any other value as it is written, with all its digits. Null is "".
func Text(value jsontext.Value) string {
	switch value.Kind() {
	case 'n':
		return ""
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value) // it fails only for half a surrogate pair, which it replaces
		return string(text)
	}
	return string(value)
}
