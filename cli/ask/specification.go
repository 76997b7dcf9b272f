// Package ask makes a query specification of flags, runs it, and prints the answer.
package ask

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Specification is a query's fields. Its numbers keep their digits.
type Specification map[string]any

// maxSpecificationBytes is well over what a server takes by default.
const maxSpecificationBytes = 16 << 20

// Read reads a specification from UTF-8 text. Its errors start with the name of the file.
func Read(file string, in io.Reader) (Specification, error) {
	text, err := io.ReadAll(io.LimitReader(in, maxSpecificationBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", file, err)
	case len(text) > maxSpecificationBytes:
		return nil, fmt.Errorf("%s: it is over the limit of %d MiB", file, maxSpecificationBytes>>20)
	case jsontext.Value(text).Kind() != '{':
		return nil, fmt.Errorf(`%s: a specification is a JSON object in UTF-8, such as {"breakdowns": ["name"]}`, file)
	}
	var fields map[string]json.RawMessage
	if err := jsonv2.Unmarshal(text, &fields); err != nil {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			file, err = fmt.Sprintf("%s:%d", file, 1+bytes.Count(text[:syntax.ByteOffset], []byte("\n"))), syntax.Err
		}
		return nil, fmt.Errorf("%s: the JSON is not valid: %w", file, err)
	}
	spec := Specification{}
	for key, value := range fields {
		if string(value) != "null" {
			spec[key] = value
		}
	}
	return spec, nil
}

// Flags are the parts of a query as people type them. Empty ones say nothing.
type Flags struct {
	Calculations, Where, GroupBy, Having, Order, Columns, Define []string
	// Any asks for one of Where to hold, and not all.
	Any                            bool
	Since, Start, End, Granularity string
	Limit                          int
}

// Apply puts the flags in a specification. Where narrows its filters, and the others replace its fields.
func (f *Flags) Apply(spec Specification, now time.Time) error {
	var filters []object
	for _, list := range []struct {
		flag, field string
		texts       []string
		parse       func(string) (object, error)
	}{
		{"calc", "calculations", splitList(f.Calculations...), parseCalculation}, {"where", "", f.Where, parseFilter},
		{"having", "havings", f.Having, parseHaving}, {"order", "orders", splitList(f.Order...), parseOrder},
		{"define", "calculated_fields", f.Define, parseDefinition},
	} {
		var items []object
		for _, text := range list.texts {
			item, err := list.parse(text)
			if err != nil {
				return fmt.Errorf("--%s %q: %w", list.flag, text, err)
			}
			items = append(items, item)
		}
		if list.field == "" {
			filters = items
		} else if items != nil {
			spec[list.field] = items
		}
	}
	spec.narrow(filters, f.Any)
	for field, texts := range map[string][]string{"breakdowns": f.GroupBy, "columns": f.Columns} {
		if len(texts) > 0 {
			spec[field] = names(texts...)
		}
	}
	if f.Limit != 0 {
		spec["limit"] = f.Limit
	}
	return f.applyTimes(spec, now)
}

func (s Specification) narrow(filters []object, anyOne bool) {
	if len(filters) == 0 {
		return
	}
	group := object{"filters": filters, "filter_combination": "AND"}
	if anyOne {
		group["filter_combination"] = "OR"
	}
	if own, _ := s["filters"].(json.RawMessage); bytes.ContainsRune(own, '{') {
		group = object{"filters": []object{{"filters": own, "filter_combination": s["filter_combination"]}, group}, "filter_combination": "AND"}
	}
	s["filters"], s["filter_combination"] = group["filters"], group["filter_combination"]
}

func (f *Flags) applyTimes(spec Specification, now time.Time) error {
	if cmp.Or(f.Since, f.Start) != "" {
		delete(spec, "time_range")
		delete(spec, "start_time")
		delete(spec, "end_time")
	} else if f.End != "" && spec["start_time"] != nil {
		delete(spec, "time_range") // which gave the end
	}
	end := f.End
	if f.Start != "" && f.Since == "" {
		end = cmp.Or(end, "now") // the server would end it two hours after the start
	}
	moment := func(text string) (int64, error) { return parseMoment(text, now) }
	for _, t := range []struct {
		flag, field, text string
		parse             func(string) (int64, error)
	}{
		{"since", "time_range", f.Since, parseSeconds}, {"start", "start_time", f.Start, moment},
		{"end", "end_time", end, moment}, {"granularity", "granularity", f.Granularity, parseSeconds},
	} {
		if t.text == "" {
			continue
		}
		seconds, err := t.parse(t.text)
		if err != nil {
			return fmt.Errorf("--%s %q: %w", t.flag, t.text, err)
		}
		spec[t.field] = seconds
	}
	return nil
}

// JSON is the specification, indented.
func (s Specification) JSON() []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(s) // it has only what JSON can hold
	return text.Bytes()
}

// field reads a field into a value of its type, which it leaves alone if the field is absent or of another type.
func (s Specification) field(key string, into any) {
	if text, err := json.Marshal(s[key]); err == nil {
		_ = json.Unmarshal(text, into) // the server names what is wrong
	}
}
