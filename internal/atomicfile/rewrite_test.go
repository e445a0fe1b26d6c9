package atomicfile

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
)

func hasContent(t *testing.T, root *os.Root, name, want string) {
	t.Helper()
	if got, err := root.ReadFile(name); err != nil || string(got) != want {
		t.Errorf("%s holds %d bytes, %.20q (%v), want %d, %.20q", name, len(got), got, err, len(want), want)
	}
}

func TestRewriteCreatesAFileWithAllOfTheContent(t *testing.T) {
	root := newRoot(t)
	content := strings.NewReader("new")
	_, _ = content.ReadByte()
	must(t, Rewrite(root, "a", content))
	hasContent(t, root, "a", "new")
	holds(t, root, "a")
}

func TestRewriteKeepsHardLinks(t *testing.T) {
	root := newRoot(t)
	must(t, root.WriteFile("a", []byte("old"), 0o600))
	must(t, root.Link("a", "b"))
	for _, content := range []string{"longer", "same!!", "cut", ""} {
		must(t, Rewrite(root, "a", strings.NewReader(content)))
		hasContent(t, root, "b", content)
	}
	holds(t, root, "a", "b")
}

func TestRewriteRefusesASymbolicLink(t *testing.T) {
	root := newRoot(t)
	must(t, root.WriteFile("a", []byte("old"), 0o600))
	if err := root.Symlink("a", "link"); err != nil {
		t.Skip(err)
	}
	if err := Rewrite(root, "link", strings.NewReader("new")); !errors.Is(err, errNotRegular) {
		t.Errorf("got %v", err)
	}
	hasContent(t, root, "link", "old")
}

var errDamaged = errors.New("damaged")

// damaged is content whose second byte cannot be read.
type damaged struct{ io.ReadSeeker }

func (d damaged) Read(p []byte) (int, error) {
	switch at, _ := d.Seek(0, io.SeekCurrent); at {
	case 0:
		return d.ReadSeeker.Read(p[:1])
	case 1:
		return 0, errDamaged
	}
	return d.ReadSeeker.Read(p)
}

func TestAFailedWriteInPlaceIsTakenBack(t *testing.T) {
	for _, size := range []int{10, maxBackupInMemory + 1} {
		root := newRoot(t)
		old := strings.Repeat("o", size)
		must(t, root.WriteFile("a", []byte(old), 0o600))
		must(t, root.Link("a", "b"))
		if err := Rewrite(root, "a", damaged{strings.NewReader(strings.Repeat("n", size+5))}); !errors.Is(err, errDamaged) {
			t.Errorf("got %v", err)
		}
		hasContent(t, root, "a", old)
	}
}
