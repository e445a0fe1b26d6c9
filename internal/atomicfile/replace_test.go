package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRoot(t *testing.T) *os.Root {
	root, err := os.OpenRoot(t.TempDir())
	must(t, err)
	t.Cleanup(func() { _ = root.Close() })
	return root
}

func holds(t *testing.T, root *os.Root, want ...string) {
	t.Helper()
	if got, err := fs.Glob(root.FS(), "*"); err != nil || !slices.Equal(got, want) {
		t.Errorf("the folder holds %v (%v), want %v", got, err, want)
	}
}

func writeNothing(*os.File) error { return nil }

func TestAHalfWrittenFileHasNoName(t *testing.T) {
	if err := writeUnnamed(newRoot(t), "probe", 0o600, writeNothing); errors.Is(err, errNeedsName) {
		t.Skip(err)
	}
	root := newRoot(t)
	must(t, root.WriteFile("a", []byte("old"), 0o600))
	must(t, Replace(root, "a", 0o600, func(f *os.File) error {
		_, err := f.WriteString("new")
		holds(t, root, "a")
		return err
	}))
	holds(t, root, "a")
	if data, _ := root.ReadFile("a"); string(data) != "new" {
		t.Errorf("the file holds %q", data)
	}
}

func TestOnlyAbandonedDraftsAreRemoved(t *testing.T) {
	root := newRoot(t)
	for name, age := range map[string]time.Duration{".belay-AAAAAAAAAA": time.Hour, ".belay-BBBBBBBBBB": 0, ".belay-notes": time.Hour} {
		must(t, root.WriteFile(name, nil, 0o600))
		must(t, root.Chtimes(name, time.Time{}, time.Now().Add(-age)))
	}
	must(t, writeNamed(root, "draft", 0o600, writeNothing))
	holds(t, root, ".belay-BBBBBBBBBB", ".belay-notes", "draft")
}
