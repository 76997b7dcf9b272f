package importer

import (
	"bytes"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/spanieldb/spaniel/cli/client"
)

// members are those of a JSON object. They share its memory.
type members []member

type member struct {
	key   []byte
	value jsontext.Value
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// membersOf takes valid JSON, and gives none for a value that is not an object. It is several times as fast as filling a map.
func membersOf(object jsontext.Value) members {
	if object.Kind() != '{' {
		return nil
	}
	decoder := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(decoder)
	decoder.Reset(bytes.NewBuffer(object), lenient...)
	next := func() jsontext.Value {
		value, _ := decoder.ReadValue()
		return object[int(decoder.InputOffset())-len(value) : decoder.InputOffset()]
	}
	const usualMembers = 12
	m := make(members, 0, usualMembers)
	for _, _ = decoder.ReadToken(); decoder.PeekKind() == '"'; {
		quoted := next()
		key := quoted[1 : len(quoted)-1]
		if bytes.IndexByte(key, '\\') >= 0 {
			key = []byte(client.Text(quoted))
		}
		m = append(m, member{key, next()})
	}
	return m
}

// get gives the first value of a key, or nil.
func (m members) get(key string) jsontext.Value {
	for i := range m {
		if string(m[i].key) == key {
			return m[i].value
		}
	}
	return nil
}
