package otlp

// What a rebuilt trace takes, as OTLP in memory and then as JSON.
const (
	// jsonCopies is how many times over its text is in memory: in a buffer that grows, and in the copy made of that.
	jsonCopies = 3
	// itemBytes is for a span, event, link, scope or resource without its attributes and strings.
	itemBytes = 320 + jsonCopies*240
	// valueBytes is for an attribute, or an entry or item in one, without its strings.
	valueBytes = 96 + jsonCopies*48
)

// footprint charges a trace's memory as it is rebuilt, and keeps the first error of the rebuilding.
type footprint struct {
	charge    func(bytes int) error
	uncharged int
	err       error
}

// add counts a part of the trace with its strings. They cost only their JSON, since OTLP shares them with the rows.
func (p *footprint) add(bytes int, texts ...string) {
	const step = 64 << 10
	if p.err != nil {
		return
	}
	for _, text := range texts {
		bytes += jsonCopies * escapedLength(text)
	}
	if p.uncharged += bytes; p.uncharged >= step {
		p.err, p.uncharged = p.charge(p.uncharged), 0
	}
}

// escapedLength bounds the length of text in JSON.
func escapedLength(text string) int {
	length := len(text)
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\' || c == '\n' || c == '\t':
			length++
		case c < ' ':
			length += len(`u0000`)
		}
	}
	return length
}
