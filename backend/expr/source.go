package expr

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// Definition is a derived column, in terms of stored ones.
type Definition struct {
	*Expr
	// Measured says that numbers suit the column's use better than codes do.
	Measured bool
}

// Reading is the means and bounds of one scan of a source.
type Reading struct {
	Context context.Context
	// Hold is told of memory before it is taken, and with a negative number when it is given back.
	Hold func(bytes int) error
	// Wanted, unless nil, is true for each block that will be read. Derived columns are absent from the others.
	Wanted func(column.Block) bool
}

// Source is a source with derived columns, which hide any stored ones of their names. It implements column.Source.
type Source struct {
	column.Source
	definitions map[string]Definition
	reading     Reading

	mu      sync.Mutex
	columns map[string]func() (*column.Column, error)
	held    int
}

// NewSource adds derived columns to a source. Each is planned when it is first opened.
func NewSource(stored column.Source, definitions map[string]Definition, reading Reading) *Source {
	return &Source{Source: stored, definitions: definitions, reading: reading, columns: map[string]func() (*column.Column, error){}}
}

// Close gives back the memory of the derived columns, which must no longer be read.
func (s *Source) Close() { _ = s.hold(-s.held) }

func (s *Source) hold(bytes int) error {
	s.mu.Lock()
	s.held += bytes
	s.mu.Unlock()
	return s.reading.Hold(bytes)
}

// Catalog implements column.Source. A derived column is in every dataset, and may be of any kind.
func (s *Source) Catalog() []column.Dataset {
	const anyKind = 1<<event.String | 1<<event.Bool | 1<<event.Int | 1<<event.Float
	var derived []column.Info
	for name := range s.definitions {
		derived = append(derived, column.Info{Name: name, Kinds: anyKind})
	}
	catalog := slices.Clone(s.Source.Catalog())
	for i := range catalog {
		infos := slices.Concat(derived, catalog[i].Columns)
		slices.SortStableFunc(infos, func(a, b column.Info) int { return strings.Compare(a.Name, b.Name) })
		catalog[i].Columns = slices.CompactFunc(infos, func(a, b column.Info) bool { return a.Name == b.Name })
	}
	return catalog
}

// storedAs gives the stored column that a name is or merely renames, if any.
func (s *Source) storedAs(name string) (_ string, stored bool) {
	if d, derived := s.definitions[name]; derived {
		return d.column, d.column != ""
	}
	return name, true
}

// MayHave implements column.Source.
func (s *Source) MayHave(name, text string) (bool, error) {
	if name, stored := s.storedAs(name); stored {
		return s.Source.MayHave(name, text)
	}
	return true, nil
}

// Prefetch implements column.Source.
func (s *Source) Prefetch(names []string) error {
	var stored []string
	for _, name := range names {
		if d, derived := s.definitions[name]; derived {
			stored = d.appendColumns(stored)
		} else {
			stored = append(stored, name)
		}
	}
	slices.Sort(stored)
	return s.Source.Prefetch(slices.Compact(stored))
}

// Column implements column.Source.
func (s *Source) Column(name string) (*column.Column, error) {
	if name, stored := s.storedAs(name); stored {
		return s.Source.Column(name)
	}
	s.mu.Lock()
	open := s.columns[name]
	if open == nil {
		open = sync.OnceValues(func() (*column.Column, error) { return derive(s, s.definitions[name]) })
		s.columns[name] = open
	}
	s.mu.Unlock()
	c, err := open()
	if c == nil {
		return nil, err
	}
	return new(*c), nil // a caller may replace its dictionary
}

// account is one goroutine's use of memory and time. After its first error, the work is void and should end soon.
type account struct {
	source        *Source
	used, charged int
	err           error
}

// spend counts bytes that are about to be taken, and reports whether the work may go on.
func (a *account) spend(bytes int) bool {
	const ahead = 32 << 10
	if a.used += bytes; a.err == nil && a.used > a.charged {
		a.err, a.charged = a.source.hold(a.used+ahead-a.charged), a.used+ahead
	}
	return a.check(a.source.reading.Context.Err())
}

// check notes an error, and reports whether the work may go on.
func (a *account) check(err error) bool {
	if a.err == nil {
		a.err = err
	}
	return a.err == nil
}

// intern gives the code of a value, which is 0 for null.
func (a *account) intern(in *column.Interner, v event.Value) uint32 {
	const entryBytes = 48 // with the slack of doubling
	if v.Kind() == event.Null {
		return 0
	}
	text, known := v.Text(), in.Len()
	if bytes := entryBytes + 2*len(text); a.spend(bytes) {
		code := in.Intern(v.As(event.Builtin).Tag, text)
		if in.Len() == known {
			a.used -= bytes
		}
		return code
	}
	return 0
}
