package e2e

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/session"
)

var keepStore = flag.String("keepstore", "", "add a store that this version writes to ../../testdata/stores, under this name")

const stores = "../../testdata/stores"

// A kept store is a folder with the database of one session, as a kill left it
// with a task running, and with what the model had heard and the editor had
// shown of it. These files are never changed: each later belay must open them.
func TestKeptStoresOpen(t *testing.T) {
	t.Parallel()
	if *keepStore != "" {
		writeStore(t, filepath.Join(stores, *keepStore))
	}
	kept, _ := filepath.Glob(filepath.Join(stores, "*", "sessions.db"))
	if len(kept) == 0 {
		t.Fatal("there is no kept store")
	}
	for _, path := range kept {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) { openStore(t, filepath.Dir(path)) })
	}
}

func (r *rig) read(dir, name string) string {
	data, err := os.ReadFile(filepath.Join(dir, name))
	r.must(err)
	return string(data)
}

// newRigOnStore has a copy of a kept store, and has not launched belay.
func newRigOnStore(t *testing.T, dir string) *rig {
	r := &rig{tb: t}
	var err error
	r.session.Dir, err = filepath.EvalSymlinks(t.TempDir())
	r.must(err)
	r.session.ID = strings.TrimSpace(r.read(dir, "id.txt"))
	r.world, err = testkit.NewWorld(t.TempDir())
	r.must(err)
	t.Cleanup(func() { r.must(r.world.Close()) })
	r.must(os.WriteFile(filepath.Join(r.world.Home, "sessions.db"), []byte(r.read(dir, "sessions.db")), 0o600))
	if err := os.CopyFS(r.world.Home, os.DirFS(filepath.Join(dir, "beside"))); !errors.Is(err, os.ErrNotExist) {
		r.must(err)
	}
	return r
}

func openStore(t *testing.T, dir string) {
	r := newRigOnStore(t, dir)
	r.launch()
	pages, err := r.editor.List("")
	if r.must(err); len(pages[0]) != 1 {
		t.Fatalf("got the sessions %v, want one", pages)
	}
	r.must(r.editor.Load(r.session))
	r.world.Model.ExpectNewPrefix()
	r.world.Model.Queue(testkit.Reply{Text: "still here"})
	r.turn(r.session)
	for name, got := range map[string]string{"heard.txt": r.world.Model.Heard(), "shown.txt": r.editor.Screen(r.session)} {
		for line := range strings.Lines(r.read(dir, name)) {
			_, rest, found := strings.Cut(got, strings.TrimSpace(line))
			if got = rest; !found {
				t.Fatalf("%s: %q is missing, or out of order", name, line)
			}
		}
	}
}

func writeStore(t *testing.T, dir string) {
	r := newRig(t, testkit.ServerOptions{Dialect: testkit.Extension, Pushes: true}, "tasks: {yieldAfter: 2s}")
	r.editor.User.Choose(testkit.AllowAlways)
	_, err := r.editor.SetOption(r.session, "model", "local/other")
	r.must(err)
	call := func(name, arguments string) []testkit.Call { return []testkit.Call{{Name: name, Arguments: arguments}} }
	r.must(exec.Command("git", "init", "-q", r.session.Dir).Run())
	for name, text := range keptProject {
		r.must(os.WriteFile(filepath.Join(r.session.Dir, name), []byte(text), 0o600))
	}
	r.world.Model.Queue(testkit.Reply{Text: "hello"})
	r.turn(r.session)
	for _, command := range []string{"/undo", "/redo", "/compact"} {
		_, err = r.editor.Prompt(r.session, command).Wait()
		r.must(err)
	}
	r.world.Model.Queue(
		testkit.Reply{Thought: "a thought", Text: "first words", Calls: call("write", `{"path":"a.txt","content":"naïve\n"}`)},
		testkit.Reply{Calls: call("edit", `{"path":"large.txt","old_string":"one","new_string":"two"}`)},
		testkit.Reply{Calls: call("edit", `{"path":"large.txt","old_string":"two","new_string":"three"}`)},
		testkit.Reply{Calls: call("shell", `{"command":"echo early words; sleep 1; rm notes.txt","wake_on":"early"}`)},
		testkit.Reply{Calls: call("jobs__echo", `{"n":12345678901234567890}`)},
		testkit.Reply{Calls: call("jobs__build", `{"n":1}`)}, testkit.Reply{Text: "it runs"},
		testkit.Reply{Calls: call("jobs__build", `{"n":2}`)}, testkit.Reply{Text: "so does that"},
	)
	r.editor.Prompt(r.session, "build it")
	r.shows("it runs")
	r.must(testkit.Until("the command's checkpoint", func() bool { return count[session.Checkpoint](r.records()) > 0 }))
	r.world.Model.Improvise(func(string) testkit.Reply { return testkit.Reply{Text: "noted"} })
	locked, err := sql.Open("sqlite", filepath.Join(r.world.Home, "sessions.db")+"?_txlock=immediate&_pragma=busy_timeout(10000)")
	r.must(err)
	lock, err := locked.Begin() // the rest is spilled
	r.must(err)
	r.nextJob().Finish("artifact-1")
	r.shows("so does that")
	r.must(testkit.Until("the last words to be stored", func() bool { return strings.Contains(fmt.Sprint(r.records()), "so does that") }))
	r.must(r.editor.Kill())
	r.must(errors.Join(lock.Rollback(), locked.Close())) // which folds the journal in

	// Each path becomes one that exists nowhere, of the same length since the database counts bytes.
	nowhere := func(path, letter string) string { return "/" + strings.Repeat(letter, len(path)-1) }
	project, program := nowhere(r.session.Dir, "p"), r.server.Command()[0]
	hide := strings.NewReplacer(r.session.Dir, project, r.world.Home, nowhere(r.world.Home, "x"), program, nowhere(program, "x"))
	beside, _ := filepath.Glob(filepath.Join(r.world.Home, "s[np]*", "*"))
	copies, _ := filepath.Glob(filepath.Join(r.world.Home, "checkpoints", "*", "changes", "*"))
	for _, checkpoint := range slices.Clone(copies) {
		for _, name := range regexp.MustCompile(`[0-9a-f]{40}`).FindAllString(r.read("", checkpoint), -1) {
			contents, _ := filepath.Glob(filepath.Join(r.world.Home, "contents", "*", "objects", name))
			copies = append(copies, contents...)
		}
	}
	for _, path := range append(append(beside, copies...), filepath.Join(r.world.Home, "sessions.db")) {
		data, err := os.ReadFile(path)
		r.must(err)
		kept := filepath.Join(dir, "beside", path[len(r.world.Home):])
		if filepath.Base(path) == "sessions.db" {
			kept = filepath.Join(dir, "sessions.db")
		}
		r.must(errors.Join(os.MkdirAll(filepath.Dir(kept), 0o700), os.WriteFile(kept, []byte(hide.Replace(string(data))), 0o600)))
	}
	for name, text := range map[string]string{
		"id.txt":    r.session.ID + "\n",
		"dir.txt":   project + "\n",
		"heard.txt": "model: other\nA summary\nbuild it\nfirst words\nearly words\n12345678901234567890\nit runs\nartifact-1\n{\"n\":2}\nso does that\ngo on\n",
		"shown.txt": "build it\na thought\nfirst words\nnaïve\n12345678901234567890\nartifact-1\nit runs\nin_progress\nso does that\n",
	} {
		r.must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}
