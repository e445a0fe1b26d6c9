package search

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// Limit: File | an ignore file | 16 MiB
func TestLimitOfAnIgnoreFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), ".gitignore")
	for size, want := range map[int]int{16 << 20: 16 << 20, 16<<20 + 1: 0} {
		if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, int64(size))); err != nil {
			t.Fatal(err)
		}
		if got := len(textOf(path)); got != want {
			t.Errorf("of %d bytes, %d are read", size, got)
		}
	}
}
