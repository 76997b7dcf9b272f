package scan

import (
	"bytes"
	"slices"
	"strings"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/kernel"
	"github.com/spanieldb/spaniel/backend/query"
)

// codeSet is the entries of one dictionary that pass a condition's test.
type codeSet struct {
	passes      []uint8 // 1 or 0 by code; nil if no entry passes
	first, last uint32
}

// maxSought is the most values that are each looked up, where they could be matched in one pass over the entries.
const maxSought = 8

// seeksTexts reports whether a condition's test passes just a few texts, so that no dictionary need be loaded.
// What equals a value that is no number has the same text.
func seeksTexts(c *query.Condition) bool {
	isNumber := func(v event.Value) bool { return v.Number().Kind() != event.Null }
	return c.Test == query.Equal && len(c.Values) <= maxSought && !slices.ContainsFunc(c.Values, isNumber)
}

func (f *filter) matchCodes(dictionary column.Dictionary, load func() (*column.Entries, error), stopped func() error) (*codeSet, error) {
	c, set := f.condition, &codeSet{}
	if seeksTexts(c) {
		for i, v := range c.Values {
			if slices.Contains(c.Values[:i], v) {
				continue
			}
			codes, err := dictionary.Find(v.Text())
			if err != nil {
				return nil, err
			}
			for _, code := range codes {
				set.add(code, dictionary.Len())
			}
		}
		return set, nil
	}
	entries, err := load()
	if err != nil {
		return nil, err
	}
	if c.Test == query.Contains && c.Values[0].Str != "" {
		set.addContaining(&entries.Texts, c.Values[0].Str)
		return set, nil
	}
	if !c.Test.OnText() {
		f.addComparing(set, entries)
		return set, nil
	}
	const worthAutomaton, checkedEvery = 4 << 10, 1 << 10 // bytes of text
	n, passesText := entries.Len(), c.PassesText
	if len(entries.Data) >= worthAutomaton {
		passesText = c.TextTest()
	}
	slow, checked := c.Test >= query.Matches && stopped != nil, uint32(0)
	for code := uint32(1); int(code) <= n; code++ {
		if slow && entries.Ends[code]-checked >= checkedEvery {
			if checked = entries.Ends[code]; stopped() != nil {
				return nil, stopped()
			}
		}
		if passesText(entries.Text(code)) {
			set.add(code, n)
		}
	}
	return set, nil
}

// addComparing tests the entries that are numbers by their ranks, which saves reading them from their texts.
func (f *filter) addComparing(set *codeSet, entries *column.Entries) {
	var numbers *column.NumberTable
	for code := uint32(1); int(code) <= entries.Len(); code++ {
		tag := entries.Tags[code]
		isNumber := tag.Kind() >= event.Int
		if isNumber && numbers == nil {
			numbers = entries.Numbers()
		}
		if isNumber = isNumber && numbers.Kinds[code] == tag.Kind(); isNumber && f.intervalsOf(tag).within(numbers.Bits[code], numbers.Bits[code]) == all ||
			!isNumber && f.condition.Passes(entries.At(code)) {
			set.add(code, entries.Len())
		}
	}
}

// addContaining searches all texts as one, and looks closely only at those where the part may begin.
func (s *codeSet) addContaining(texts *column.Texts, part string) {
	ends, data := texts.Ends, texts.Data[:texts.Ends[texts.Len()]]
	for code, at := 1, 0; at < len(data); code, at = code+1, int(ends[code]) {
		at += kernel.SkipTo(data[at:], part)
		for code < len(ends)-1 && int(ends[code]) <= at {
			code++
		}
		if rest := encoding.AsString(data[at:ends[code]]); strings.HasPrefix(rest, part) || strings.Contains(rest, part) {
			s.add(uint32(code), texts.Len())
		}
	}
}

// narrow gives a set whose codes lie within kernel.SetSpan in that form.
func (s *codeSet) narrow() kernel.CodeSet {
	set := kernel.CodeSet{First: s.first}
	for code := s.first; code <= s.last && s.passes != nil; code++ {
		if s.passes[code] != 0 {
			set.Add(code)
		}
	}
	return set
}

func (s *codeSet) add(code uint32, entries int) {
	if s.passes == nil {
		s.passes, s.first = make([]uint8, entries+1), code
	}
	s.passes[code], s.first, s.last = 1, min(s.first, code), max(s.last, code)
}

// within says how many of the codes from least to greatest pass.
func (s *codeSet) within(least, greatest uint32) outcome {
	from, to := max(least, s.first), min(greatest, s.last)
	switch {
	case from > to || bytes.IndexByte(s.passes[from:to+1], 1) < 0:
		return none
	case bytes.IndexByte(s.passes[least:greatest+1], 0) < 0:
		return all
	}
	return some
}
