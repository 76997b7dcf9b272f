package main

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
)

// readJSON reports whether the file, which marks a finished step of the cache, is there and whole.
func readJSON(path string, v any) bool {
	text, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(text, v) == nil
}

func writeJSON(path string, v any) {
	ensure(os.WriteFile(path, must(json.MarshalIndent(v, "", " ")), 0o644))
}

func emptyFolder(path string) string {
	ensure(os.RemoveAll(path))
	ensure(os.MkdirAll(path, 0o755))
	return path
}

// diskBytes leaves out files that are deleted while it counts.
func diskBytes(folder string) (total int64) {
	ensure(filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
		return nil
	}))
	return total
}
