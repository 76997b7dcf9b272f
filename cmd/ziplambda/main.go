// Command ziplambda packs a binary as Lambda's custom runtimes want it, so that `make lambda` needs no zip program.
package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"
)

func main() {
	err := errors.New("usage: ziplambda BINARY ZIP")
	if len(os.Args) == 3 {
		err = pack(os.Args[1], os.Args[2])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "ziplambda:", err)
		os.Exit(1)
	}
}

// pack gives the same zip for the same binary.
func pack(binaryPath, zipPath string) error {
	binary, err := os.ReadFile(binaryPath)
	if err != nil {
		return err
	}
	header := &zip.FileHeader{Name: "bootstrap", Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
	header.SetMode(0o755)
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	entry, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	_, err = entry.Write(binary)
	if err = errors.Join(err, archive.Close()); err != nil {
		return err
	}
	return os.WriteFile(zipPath, packed.Bytes(), 0o644)
}
