// Package disk changes files so that the change survives a power loss whole, or not at all.
package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ErrUnsynced marks a change that may or may not survive a power loss. After it, nothing can be
// assumed of the file, so its owner stops writing until the process restarts.
var ErrUnsynced = errors.New("the disk failed to sync; repair it and restart")

// TempSuffix ends the name of a file that WriteFile has not finished. A crash may leave one behind.
const TempSuffix = ".tmp"

// WriteFile creates or replaces a file with what write produces.
// After any error but ErrUnsynced, the file is as it was.
func WriteFile(path string, write func(io.Writer) error) error {
	temp := path + TempSuffix
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// WriteBytes is WriteFile for bytes at hand.
func WriteBytes(path string, b []byte) error {
	return WriteFile(path, func(w io.Writer) error {
		_, err := w.Write(b)
		return err
	})
}

// MakeFolder creates a folder and its parents, for their owner alone.
func MakeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(filepath.Clean(path))
	if err := MakeFolder(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return syncFolder(parent)
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err == nil {
		err = errors.Join(folder.Sync(), folder.Close())
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnsynced, err)
	}
	return nil
}

// Free is the number of bytes that can still be written to a path's file system.
func Free(path string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(path, &stat)
	return int64(stat.Bavail * uint64(stat.Bsize)), err
}
