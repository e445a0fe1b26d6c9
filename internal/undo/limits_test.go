package undo

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/undo/checkpoint"
)

// Limit: Project | what `/diff` shows | files of 1 MiB; 32 KiB of each, 256 KiB in all
func TestLimitOfAComparedFile(t *testing.T) {
	for size, fits := range map[int64]bool{1 << 20: true, 1<<20 + 1: false} {
		path := filepath.Join(t.TempDir(), "a")
		if err := os.WriteFile(path, bytes.Repeat([]byte("x"), int(size)), 0o600); err != nil {
			t.Fatal(err)
		}
		v := version{open: func() (io.ReadSeekCloser, error) { return os.Open(path) }}
		v.Kind, v.Size = checkpoint.File, size
		if _, err := textOf(v); (err == nil) != fits {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

// Limit: File | one to edit or replace | 16 MiB
func TestLimitOfAFileToEdit(t *testing.T) {
	dir := paths.Resolve(t.TempDir())
	path := filepath.Join(dir, "a")
	for size, want := range map[int64]error{16 << 20: nil, 16<<20 + 1: ErrTooLarge} {
		if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, size)); err != nil {
			t.Fatal(err)
		}
		if _, _, err := (File{Path: path, Real: path, Root: dir}).readAll(); !errors.Is(err, want) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}
