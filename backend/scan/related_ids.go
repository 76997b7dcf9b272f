package scan

import (
	"cmp"
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// ids is columns of one source that share a dictionary, in which two rows have the same code if they have the same text.
type ids struct {
	columns    map[string]*column.Column // in no block of the form Numbers
	dictionary column.Dictionary
	loaded     *column.Entries
	hashed     []uint64
	fetched    int
	hold       func(bytes int) error
}

// openIDs gives nil if the source lacks the first column.
func (j *joining) openIDs(names ...string) (_ *ids, err error) {
	if err := j.source.Prefetch(names); err != nil {
		return nil, err
	}
	s, numbers := &ids{columns: map[string]*column.Column{}, hold: j.hold}, false
	for _, name := range names {
		c, err := j.source.Column(name)
		if err != nil || c == nil && name == names[0] {
			return nil, err
		} else if c == nil {
			continue
		}
		s.columns[name], s.dictionary = c, c.Dictionary // a head's only grows, so the last has the codes of all
		numbers = numbers || slices.ContainsFunc(c.Parts, func(p column.Part) bool { return p.Form == column.Numbers })
	}
	if distinct, err := column.HasOneTag(s.dictionary); err != nil || distinct && !numbers {
		return s, err
	}
	return s, j.recodeIDs(s)
}

// recodeIDs gives ids that came in several ways, such as a built-in and an attribute, one code for each text.
func (j *joining) recodeIDs(s *ids) error {
	r, v := newRecoder(false), new(column.Vector)
	for name, stored := range s.columns {
		recoded, codes := &column.Column{}, make([][]uint32, len(stored.Parts))
		for i, part := range stored.Parts {
			rows, before := column.AllRows[:j.source.Blocks()[part.Block].Rows], r.bytes()
			if err := stored.Read(part.Block, v); err != nil {
				return err
			}
			codes[i] = make([]uint32, len(rows))
			if err := r.recode(v, s.entries, rows, codes[i]); err != nil {
				return err
			}
			if err := j.hold(4*len(rows) + r.bytes() - before); err != nil || j.ctx.Err() != nil {
				return cmp.Or(err, j.ctx.Err())
			}
			recoded.Parts = append(recoded.Parts, codesPart(part.Block, r.Len()))
		}
		recoded.ReadPart = func(part int, v *column.Vector) error {
			v.Codes = codes[part]
			return nil
		}
		s.columns[name] = recoded
	}
	s.loaded = &column.Entries{Texts: r.Texts}
	s.dictionary = s.loaded
	return j.hold(8 * r.Len())
}

// codesPart describes a block of which nothing is known but the size of the dictionary.
func codesPart(block, entries int) column.Part {
	return column.Part{Block: block, Summary: column.Summary{Form: column.Codes, Min: 1, Max: uint64(entries), Sparse: true}}
}

func (s *ids) entries() (_ *column.Entries, err error) {
	if s.loaded == nil {
		if s.loaded, err = s.dictionary.Entries(); err == nil {
			err = s.hold(s.loaded.Bytes() + 8*s.loaded.Len())
		}
	}
	return s.loaded, err
}

func (s *ids) hashes() (_ []uint64, err error) {
	if s.hashed == nil {
		if s.hashed, err = column.HashesOf(s.dictionary); err == nil {
			err = s.hold(8 * len(s.hashed))
		}
	}
	return s.hashed, err
}

// text fetches entries one by one, until that has taken about as long as loading them all.
func (s *ids) text(code uint32) (string, error) {
	const entriesPerFetch = 16
	if s.fetched++; s.loaded == nil && s.fetched*entriesPerFetch < s.dictionary.Len() {
		if s.fetched == 1 {
			if err := column.PrefetchValues(s.dictionary); err != nil {
				return "", err
			}
		}
		v, err := s.dictionary.Value(code)
		return v.Text(), err
	}
	entries, err := s.entries()
	if err != nil {
		return "", err
	}
	return entries.Text(code), nil
}

// read gives the code of each of a block's rows.
func (s *ids) read(name string, block, rows int, v *column.Vector) ([]uint32, error) {
	if err := s.columns[name].Read(block, v); err != nil || v.Form == column.Codes {
		return v.Codes, err
	}
	return fill(v.MakeCodes(rows), v.Code(0)), nil
}

// recoder gives the values of one source's column, in whatever form, the codes of a dictionary of its own.
type recoder struct {
	*column.Interner
	keepsKinds bool // else all become strings
	known      memo
}

func newRecoder(keepsKinds bool) *recoder {
	return &recoder{Interner: column.NewInterner(), keepsKinds: keepsKinds}
}

func (r *recoder) bytes() int { return r.Bytes() + 4*cap(r.known) }

func (r *recoder) code(kind event.Kind, text string) uint32 {
	if kind == event.Null {
		return 0
	} else if !r.keepsKinds {
		kind = event.String
	}
	return r.Intern(event.Tag(kind), text)
}

// recode fills out with the codes of rows.
func (r *recoder) recode(v *column.Vector, load func() (*column.Entries, error), rows, out []uint32) error {
	switch v.Form {
	case column.Absent:
		clear(out)
		return nil
	case column.Numbers:
		for i, row := range rows {
			number := v.Number(row)
			out[i] = r.code(number.Kind(), number.Text())
		}
		return nil
	}
	entries, err := load()
	if err != nil {
		return err
	}
	if len(r.known) == 0 {
		r.known.resetForCodes(entries.Len())
	}
	for i, row := range rows {
		code := v.Code(row)
		if r.known[code] == 0 {
			r.known[code] = r.code(entries.Tags[code].Kind(), entries.Text(code)) + 1
		}
		out[i] = r.known[code] - 1
	}
	return nil
}
