package e2e

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/session"
)

var keepStore = flag.String("keepstore", "", "add a store that this version writes to ../testdata/stores, under this name")

const stores = "../testdata/stores"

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

func openStore(t *testing.T, dir string) {
	r := &rig{tb: t, session: testkit.Session{Dir: t.TempDir()}}
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		r.must(err)
		return string(data)
	}
	var err error
	r.world, err = testkit.NewWorld(t.TempDir())
	r.must(err)
	t.Cleanup(func() { r.must(r.world.Close()) })
	r.must(os.WriteFile(filepath.Join(r.world.Home, "sessions.db"), []byte(read("sessions.db")), 0o600))
	r.launch()
	pages, err := r.editor.List("")
	if r.must(err); len(pages[0]) != 1 {
		t.Fatalf("got the sessions %v, want one", pages)
	}
	r.session.ID = strings.TrimSpace(read("id.txt"))
	r.must(r.editor.Load(r.session))
	r.world.Model.ExpectNewPrefix()
	r.world.Model.Queue(testkit.Reply{Text: "still here"})
	r.turn(r.session)
	for name, got := range map[string]string{"heard.txt": r.world.Model.Heard(), "shown.txt": r.editor.Screen(r.session)} {
		for line := range strings.Lines(read(name)) {
			_, rest, found := strings.Cut(got, strings.TrimSpace(line))
			if got = rest; !found {
				t.Fatalf("%s: %q is missing, or out of order", name, line)
			}
		}
	}
}

func writeStore(t *testing.T, dir string) {
	r := newRig(t, testkit.ServerOptions{Dialect: testkit.Extension, Pushes: true}, "tasks: {yieldAfter: 50ms}")
	r.editor.Choose(testkit.AllowAlways)
	_, err := r.editor.SetOption(r.session, "model", "local/other")
	r.must(err)
	call := func(name, arguments string) []testkit.Call { return []testkit.Call{{Name: name, Arguments: arguments}} }
	r.world.Model.Queue(
		testkit.Reply{Thought: "a thought", Text: "first words", Calls: call("write", `{"path":"a.txt","content":"naïve\n"}`)},
		testkit.Reply{Calls: call("jobs__echo", `{"n":12345678901234567890}`)},
		testkit.Reply{Calls: call("jobs__build", `{"n":1}`)}, testkit.Reply{Text: "it runs"},
		testkit.Reply{Calls: call("jobs__build", `{"n":2}`)}, testkit.Reply{Text: "so does that"},
	)
	r.editor.Prompt(r.session, "build it")
	r.shows("it runs")
	r.nextJob().Finish("artifact-1")
	r.shows("so does that")
	r.must(testkit.Until("the last words to be stored", func() bool { return count[session.StepEnd](r.records()) == 6 }))
	r.must(r.editor.Kill())

	db, err := store.Open(t.Context(), r.world.Home) // whose closing folds the journal in
	r.must(err)
	r.must(db.Close())
	data, err := os.ReadFile(filepath.Join(r.world.Home, "sessions.db"))
	r.must(err)
	for _, path := range []string{r.session.Dir, r.server.Command()[0]} { // into ones that exist nowhere, of the same length
		data = bytes.ReplaceAll(data, []byte(path), []byte("/"+strings.Repeat("x", len(path)-1)))
	}
	r.must(os.MkdirAll(dir, 0o700))
	for name, text := range map[string]string{
		"sessions.db": string(data), "id.txt": r.session.ID + "\n",
		"heard.txt": "model: other\nbuild it\nfirst words\n12345678901234567890\nit runs\nartifact-1\n{\"n\":2}\nso does that\ngo on\n",
		"shown.txt": "build it\na thought\nfirst words\nnaïve\n12345678901234567890\nartifact-1\nit runs\nin_progress\nso does that\n",
	} {
		r.must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}
