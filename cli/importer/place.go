package importer

import "fmt"

// place is a stretch of a file.
type place struct {
	file        string
	first, last int // lines
	// from and to name items, as in "data[3]", if the lines have others too.
	from, to string
}

// through gives the place that reaches to the end of a later one in the same file.
func (p place) through(later place) place {
	p.last, p.to = later.last, later.to
	return p
}

func (p place) String() string {
	text := fmt.Sprintf("line %d", p.first)
	if p.last > p.first {
		text = fmt.Sprintf("lines %d to %d", p.first, p.last)
	}
	switch {
	case p.from == "" && p.to == "":
		return text
	case p.from == p.to:
		return fmt.Sprintf("%s (%s)", text, p.from)
	case p.to == "":
		return fmt.Sprintf("%s (from %s on)", text, p.from)
	case p.from == "":
		return fmt.Sprintf("%s (up to %s)", text, p.to)
	}
	return fmt.Sprintf("%s (%s to %s)", text, p.from, p.to)
}

// problem is why something is not in the store.
type problem struct {
	file  string
	line  int // 0 if it is about the whole file
	cause error
	// lost names what was not imported, unless uncertain, when it may have been.
	lost      string
	uncertain bool
}

func (p place) problem(line int, cause error) problem {
	return problem{file: p.file, line: line, cause: cause, lost: p.String()}
}

func (p problem) String() string {
	where, fate := p.file, "Not imported"
	if p.line > 0 {
		where = fmt.Sprintf("%s:%d", p.file, p.line)
	}
	if p.uncertain {
		fate = "May or may not be imported"
	}
	if p.lost == "" {
		return fmt.Sprintf("%s: %s", where, sentence(p.cause))
	}
	return fmt.Sprintf("%s: %s %s: %s.", where, sentence(p.cause), fate, p.lost)
}

func sentence(err error) string {
	text := err.Error()
	if text == "" || text[len(text)-1] == '?' || text[len(text)-1] == '.' {
		return text
	}
	return text + "."
}
