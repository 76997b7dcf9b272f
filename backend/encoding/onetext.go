package encoding

// TextScratch is memory that ReadOneText reuses.
type TextScratch struct {
	data    []byte
	lengths []uint32
}

// ReadOneText passes over count stored texts, and gives a copy of one. Others that fit a template are not expanded.
func ReadOneText(r *Reader, count, index int, scratch *TextScratch) string {
	scratch.lengths = Resize(scratch.lengths, count)
	if probe := *r; probe.AtMost(templateTexts) == templateTexts {
		size := len(holesOf(probe.Bytes(probe.Count()))) / 2
		header := r.Bytes(r.Len() - probe.Len())
		if digits := r.Bytes(size * count); r.err == nil {
			scratch.data = append(append(scratch.data[:0], header...), digits[size*index:][:size]...)
			return AsString(ReadTexts(NewReader(scratch.data), nil, scratch.lengths[:1]))
		}
		return ""
	}
	if scratch.data = ReadTexts(r, scratch.data[:0], scratch.lengths); r.err != nil {
		return ""
	}
	start := uint32(0)
	for _, length := range scratch.lengths[:index] {
		start += length
	}
	return string(scratch.data[start:][:scratch.lengths[index]])
}
