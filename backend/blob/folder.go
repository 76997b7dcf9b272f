package blob

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spanieldb/spaniel/backend/disk"
)

// Folder is a Store in a folder that exists. One process has it locked, so Replace has no condition to check.
type Folder string

const folderTag Tag = "file"

// Name implements Store.
func (f Folder) Name(key string) string { return filepath.Join(string(f), key) }

// Sub implements Store.
func (f Folder) Sub(folder string) Store { return Folder(f.Name(folder)) }

// Get implements Store.
func (f Folder) Get(_ context.Context, key string) ([]byte, Tag, error) {
	b, err := os.ReadFile(f.Name(key))
	return b, folderTag, err
}

// ReadAt implements Store.
func (f Folder) ReadAt(_ context.Context, key string, b []byte, offset int64) error {
	file, err := os.Open(f.Name(key))
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err = file.ReadAt(b, offset); err != nil {
		return &Error{f.Name(key), err}
	}
	return nil
}

// Put implements Store.
func (f Folder) Put(_ context.Context, key string, body *io.SectionReader) error {
	return disk.WriteFile(f.Name(key), func(w io.Writer) error {
		_, err := io.Copy(w, body)
		return err
	})
}

// Replace implements Store.
func (f Folder) Replace(_ context.Context, key string, body []byte, _ Tag) (Tag, error) {
	return folderTag, disk.WriteBytes(f.Name(key), body)
}

// List implements Store.
func (f Folder) List(context.Context) (objects []Object, err error) {
	entries, err := os.ReadDir(string(f))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !entry.IsDir() { // else it has just been deleted
			objects = append(objects, Object{entry.Name(), info.ModTime()})
		}
	}
	return objects, err
}

// Delete implements Store.
func (f Folder) Delete(_ context.Context, key string) error {
	if err := os.Remove(f.Name(key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
