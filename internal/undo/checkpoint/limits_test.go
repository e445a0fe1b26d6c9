//go:build unix

package checkpoint

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/belay/belay/internal/paths"
)

// Limit: Project | for undo | 200,000 files and folders, 50,000 in an untracked folder, 2 minutes to read, 1 GiB that git does not have
func TestLimitsOfWhatIsGuarded(t *testing.T) {
	p := newProject(t, "mkdir many && touch many/0")
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	link := func(n int) {
		must(os.Link(filepath.Join(p.dir, "many", strconv.Itoa(n-1)), filepath.Join(p.dir, "many", strconv.Itoa(n))))
	}
	for n := 1; n < 50_000; n++ {
		link(n)
	}
	// A whole scan of that many would take long.
	if guessKind(&visit{path: filepath.Join(p.dir, "many"), node: &node{name: "many", Entry: Entry{Kind: Folder}}}).kind == tooManyFiles {
		t.Error("50,000 files are too many")
	}
	link(50_000)
	if err := p.tracker.CheckUndoable(t.Context(), false); !strings.Contains(fmt.Sprint(err), "more than 50000 files") {
		t.Errorf("with one more: %v", err)
	}

	p = newProject(t, "touch large")
	must(os.Truncate(filepath.Join(p.dir, "large"), 1<<30+1))
	if err := p.tracker.CheckUndoable(t.Context(), false); !strings.Contains(fmt.Sprint(err), "may take 1 GiB") {
		t.Errorf("with a byte past 1 GiB: %v", err)
	}
}

// Limit: Project | its store of copies | 3 GiB
func TestLimitOfTheStore(t *testing.T) {
	p := newProject(t, "echo a > a")
	p.turn("echo b > a")
	s := p.tracker.store
	filler, room := s.path("objects", "filler"), 3<<30-s.size()
	for _, size := range []int64{room, room + 1} {
		if err := errors.Join(os.WriteFile(filler, nil, 0o600), os.Truncate(filler, size)); err != nil {
			t.Fatal(err)
		}
		s.added.Store(measureEvery + 1)
		if s.pruneIfDue(t.Context()); paths.Exists(filler) != (size == room) {
			t.Errorf("%d bytes past the limit, the store has %d", size-room, s.size())
		}
	}
}
