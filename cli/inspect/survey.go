// Package inspect verifies stored segments, and sums up what their columns take. It only reads, so a server may be using them.
package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spanieldb/spaniel/backend/blob"
	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/manifest"
	"github.com/spanieldb/spaniel/backend/segment"
)

const segmentSuffix = ".segment"

// Report is what some files hold, and what is wrong with them.
type Report struct {
	Segments []Segment `json:"segments"`
	// Columns sums over the segments, with the largest first.
	Columns []*Column `json:"columns"`
	// Damage names each fault with its file.
	Damage []string `json:"damage"`
	// Elsewhere names the buckets that partitions have moved to. Only their segments on this disk are inspected.
	Elsewhere []string `json:"elsewhere"`

	byName map[string]*Column
	seen   map[string]bool // paths
}

// Segment describes one file. If it cannot be opened, it has only its path and bytes.
type Segment struct {
	Path     string    `json:"path"`
	Bytes    int64     `json:"bytes"`
	Rows     int       `json:"rows"`
	Blocks   int       `json:"blocks"`
	Datasets []string  `json:"datasets"`
	First    time.Time `json:"first_time,omitzero"`
	Last     time.Time `json:"last_time,omitzero"`
	Damaged  bool      `json:"damaged"`
}

// Column is what the segments say of one column.
type Column struct {
	Name string `json:"name"`
	// Hidden is set for the columns that queries cannot see.
	Hidden bool     `json:"hidden"`
	Types  []string `json:"types"`
	// Encodings counts blocks.
	Encodings       map[string]int `json:"encodings"`
	Entries         int            `json:"dictionary_entries"`
	Bytes           int64          `json:"bytes"`
	DictionaryBytes int64          `json:"dictionary_bytes"`
	BloomBytes      int64          `json:"bloom_bytes"`
}

var (
	typeNames = map[event.Kind]string{event.String: "string", event.Bool: "bool", event.Int: "int", event.Float: "float"}
	formNames = map[column.Form]string{column.Constant: "constant", column.Codes: "dictionary", column.Numbers: "numbers"}
)

// Survey inspects segment files, and the segments at any depth in folders. Damage is in the report, and is no error.
func Survey(ctx context.Context, paths []string) (*Report, error) {
	r := &Report{byName: map[string]*Column{}, seen: map[string]bool{}}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case info.IsDir():
			err = r.addFolder(ctx, path)
		default:
			err = r.addSegment(path)
		}
		if err != nil {
			return nil, err
		}
	}
	r.Columns = slices.SortedFunc(maps.Values(r.byName), func(a, b *Column) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.title(), b.title()))
	})
	return r, nil
}

func (r *Report) addFolder(ctx context.Context, root string) error {
	found := false
	err := fs.WalkDir(os.DirFS(root), ".", func(relative string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		some, err := r.addPartition(ctx, filepath.Join(root, relative))
		found = found || some
		return err
	})
	if err == nil && !found {
		err = fmt.Errorf("%s is not a data folder: it has no manifest and no %s file", root, segmentSuffix)
	}
	return err
}

// addPartition adds the segments that a folder's manifest lists, since others are about to be deleted.
// Without a manifest that lists them, it adds all. It reports whether the folder has either.
func (r *Report) addPartition(ctx context.Context, folder string) (found bool, _ error) {
	m, found, err := load(ctx, folder)
	switch {
	case err != nil:
		r.Damage, found = append(r.Damage, err.Error()), true
	case m.MovedTo != "":
		r.Elsewhere = append(r.Elsewhere, m.MovedTo)
	case found:
		return true, r.addListed(ctx, folder, m)
	}
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == segmentSuffix {
			if fault := r.addSegment(filepath.Join(folder, entry.Name())); !errors.Is(fault, fs.ErrNotExist) {
				err, found = cmp.Or(err, fault), true
			}
		}
	}
	return found, err
}

func load(ctx context.Context, folder string) (manifest.Manifest, bool, error) {
	return manifest.NewKeeper(blob.Folder(folder)).Load(ctx)
}

// namesIn lists the files that a manifest refers to.
func namesIn(m manifest.Manifest) []string {
	names := []string{m.Catalog, m.Checkpoint}
	for _, s := range m.Segments {
		names = append(names, s.Name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (r *Report) addListed(ctx context.Context, folder string, m manifest.Manifest) error {
	var absent []string
	for _, name := range namesIn(m) {
		add := r.verifyObject
		if filepath.Ext(name) == segmentSuffix {
			add = r.addSegment
		}
		if err := add(filepath.Join(folder, name)); errors.Is(err, fs.ErrNotExist) {
			absent = append(absent, name)
		} else if err != nil {
			return err
		}
	}
	latest, _, err := load(ctx, folder)
	for _, name := range absent {
		if !slices.Contains(namesIn(latest), name) {
			return cmp.Or(err, fmt.Errorf("the server replaced %s while it was inspected; try again", filepath.Join(folder, name)))
		}
		r.Damage = append(r.Damage, filepath.Join(folder, name)+": the manifest lists it, but it is missing")
	}
	return nil
}

// verifyObject checks a file that ends in its checksum.
func (r *Report) verifyObject(path string) error {
	stored, err := os.ReadFile(path)
	if _, fault := encoding.Verify(stored); err == nil && fault != nil {
		r.Damage = append(r.Damage, fmt.Sprintf("%s: %v", path, fault))
	}
	return err
}

func (r *Report) addSegment(path string) error {
	if path = filepath.Clean(path); r.seen[path] {
		return nil
	}
	r.seen[path] = true
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	described := Segment{Path: path, Bytes: info.Size()}
	var faults []error
	// Each chunk is read once, so the cache may be empty.
	switch reader, err := segment.Open(path, file, info.Size(), segment.NewCache(0)); {
	case errors.Is(err, encoding.ErrVersion):
		return err
	case err != nil && filepath.Ext(path) != segmentSuffix:
		return fmt.Errorf("%s is not a segment: it has neither the name nor the footer of one", path)
	case err != nil:
		faults = []error{fmt.Errorf("the footer: %w", err)}
	default:
		described.describe(reader)
		faults = r.addColumns(reader)
	}
	for _, fault := range faults {
		r.Damage, described.Damaged = append(r.Damage, fault.Error()), true
	}
	r.Segments = append(r.Segments, described)
	return nil
}

func (s *Segment) describe(reader *segment.Reader) {
	for _, dataset := range reader.Catalog() {
		s.Datasets = append(s.Datasets, dataset.Name)
	}
	for i, block := range reader.Blocks() {
		if first := time.Unix(block.MinSecond, 0).UTC(); i == 0 || first.Before(s.First) {
			s.First = first
		}
		if last := time.Unix(block.MaxSecond, 0).UTC(); last.After(s.Last) {
			s.Last = last
		}
		s.Rows, s.Blocks = s.Rows+block.Rows, s.Blocks+1
	}
}

func (r *Report) addColumns(reader *segment.Reader) (faults []error) {
	uses, faults := reader.Inspect()
	for _, use := range uses {
		c := r.byName[use.Name]
		if c == nil {
			c = &Column{Name: strings.TrimPrefix(use.Name, event.Hidden), Hidden: event.IsHidden(use.Name), Encodings: map[string]int{}}
			r.byName[use.Name] = c
		}
		c.Entries, c.Bytes = c.Entries+use.Entries, c.Bytes+use.Bytes
		c.DictionaryBytes, c.BloomBytes = c.DictionaryBytes+use.DictionaryBytes, c.BloomBytes+use.BloomBytes
		for form, blocks := range use.Blocks {
			c.Encodings[cmp.Or(formNames[form], fmt.Sprint("form ", form))] += blocks
		}
	}
	for _, dataset := range reader.Catalog() {
		for _, info := range dataset.Columns {
			for kind, name := range typeNames {
				if c := r.byName[info.Name]; c != nil && info.Kinds.Has(kind) && !slices.Contains(c.Types, name) {
					c.Types = append(c.Types, name)
					slices.Sort(c.Types)
				}
			}
		}
	}
	return faults
}
