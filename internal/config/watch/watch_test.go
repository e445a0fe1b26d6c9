package watch

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/belay/belay/internal/paths"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func link(t *testing.T, target, name string) {
	t.Helper()
	if err := os.Symlink(target, name+".new"); err != nil {
		t.Skip(err)
	}
	must(t, os.Rename(name+".new", name))
}

// follow watches path as a session does. Its result waits until a reading that
// a change has prompted finds the text.
func follow(t *testing.T, w *Watcher, path string) (sees func(text string)) {
	s := w.Subscribe()
	t.Cleanup(s.Close)
	must(t, s.Set([]string{path}))
	return func(text string) {
		t.Helper()
		for {
			select {
			case <-s.Changed:
			case <-time.After(time.Minute):
				t.Fatalf("the change to %q was missed", text)
			}
			data, _ := os.ReadFile(path)
			if must(t, s.Set([]string{path})); string(data) == text {
				return
			}
		}
	}
}

func setUp(t *testing.T) *Watcher {
	t.Chdir(t.TempDir())
	w := &Watcher{}
	t.Cleanup(w.Close)
	return w
}

func abs(t *testing.T, name string) string {
	path, err := filepath.Abs(name)
	must(t, err)
	return path
}

func TestSavesByRename(t *testing.T) {
	w := setUp(t)
	write(t, "file", "first")
	sees := follow(t, w, abs(t, "file"))
	for _, text := range []string{"second", "third"} {
		write(t, "file~", text)
		must(t, os.Rename("file~", "file"))
		sees(text)
	}
}

func TestFoldersThatComeAndGo(t *testing.T) {
	sees := follow(t, setUp(t), abs(t, "a/b/file"))
	for range 2 {
		write(t, "a/b/file", "made")
		sees("made")
		write(t, "a/b/file", "edited")
		sees("edited")
		must(t, os.RemoveAll("a"))
		sees("")
	}
}

func TestEveryLinkOnTheWay(t *testing.T) {
	w := setUp(t)
	write(t, "store/1/file", "one")
	write(t, "store/2/file", "two")
	write(t, "home/other", "other")
	must(t, os.Mkdir("profile", 0o700))
	link(t, "../store/1", "profile/current")
	link(t, "../profile/current/file", "home/file")
	sees := follow(t, w, abs(t, "home/file"))
	link(t, "../store/2", "profile/current")
	sees("two")
	write(t, "store/2/file", "edited")
	sees("edited")
	link(t, "file", "home/file") // a ring
	sees("")
	link(t, "other", "home/file")
	sees("other")
}

func TestSubscriptionsShareAFolder(t *testing.T) {
	w := setUp(t)
	gone, neighbour := w.Subscribe(), w.Subscribe()
	defer neighbour.Close()
	must(t, gone.Set([]string{abs(t, "file")}))
	must(t, neighbour.Set([]string{abs(t, "other")}))
	sees := follow(t, w, abs(t, "file"))
	gone.Close()
	write(t, "file", "text")
	sees("text")
	if len(neighbour.Changed) > 0 {
		t.Error("a change to another file was reported")
	}
}

func TestAMacDoesNotWatchTheHomeFolder(t *testing.T) {
	home := paths.Resolve(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	missing, project := filepath.Join(home, ".claude", "CLAUDE.md"), filepath.Join(home, "app", "AGENTS.md")
	write(t, project, "")
	must(t, os.Chtimes(project, time.Time{}, time.Now().Add(-time.Hour)))
	w := Watcher{System: paths.MacOS}
	defer w.Close()
	s := w.Subscribe()
	defer s.Close()
	must(t, s.Set([]string{missing, project}))
	if watched := w.system.WatchList(); len(watched) != 1 || watched[0] != filepath.Dir(project) || s.Stale() {
		t.Errorf("it watches %q; stale: %v", watched, s.Stale())
	}
	if write(t, missing, "new"); !s.Stale() {
		t.Error("the next prompt would miss the new file")
	}
}
