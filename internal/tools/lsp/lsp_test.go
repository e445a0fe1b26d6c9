package lsp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A rig is a project with a server for the kit's language.
type rig struct {
	t    *testing.T
	pool *Pool
	spec Spec
}

func newRig(t *testing.T, kind string) *rig {
	program := testkit.LanguageServerProgram()
	r := &rig{t: t, pool: &Pool{}, spec: Spec{Program: program, Root: filepath.Join(paths.Resolve(t.TempDir()), "a b#é")}}
	r.spec.LanguageServer = config.LanguageServer{
		Name: "fake", Command: []string{program, testkit.LanguageServerFlag, kind}, Extensions: []string{".x"}, Markers: []string{"mark"},
	}
	r.put("mark", "")
	t.Cleanup(r.pool.Close)
	return r
}

// put writes a file, as a command or an edit would.
func (r *rig) put(name, text string) Change {
	path := filepath.Join(r.spec.Root, name)
	before, _ := os.ReadFile(path)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		r.t.Fatal(err)
	}
	return Change{path, string(before), text}
}

func (r *rig) brings(want string, changes ...Change) {
	r.t.Helper()
	problems, err := r.pool.Check(r.t.Context(), r.spec, changes)
	if _, got, _ := strings.Cut(Describe(r.spec.Root, problems), "\n"); got != want || err != nil {
		r.t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func (r *rig) logged(word string) int {
	log, _ := os.ReadFile(filepath.Join(r.spec.Root, "server.log"))
	return strings.Count(string(log), word)
}

func TestOnlyNewErrorsCount(t *testing.T) {
	for _, kind := range []string{"push", "pull", "register"} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t, kind)
			r.put("a.x", "bad old\n")
			r.brings("", r.put("a.x", "odd warning\n\nbad old\n"))
			r.brings("a.x:1:4: bad: new", r.put("a.x", "😀é bad new\r\nedited bad old\n"))
			r.brings("a.x:1:7: bad: old", r.put("a.x", "again bad old\nedited bad old\n"))
			r.brings("", r.put("a.x", "mended\n"))
			r.brings("b.x:1:1: bad: old", r.put("b.x", "bad old"))
			if n := r.logged("started"); n != 1 {
				t.Errorf("it started %d times", n)
			}
		})
	}
}

func TestTheFilesOfOneEditAreJudgedTogether(t *testing.T) {
	r := newRig(t, "push")
	r.put("a.x", "nothing")
	r.put("b.x", "nothing")
	r.brings("b.x:2:1: bad: one", r.put("a.x", "needs b.x"), r.put("b.x", "fine\nbad one"))
}

func TestWhatCommandsChangeIsSeen(t *testing.T) {
	r := newRig(t, "push")
	r.brings("a.x:1:1: needs: made.x", r.put("a.x", "needs made.x"))
	r.put("made.x", "fine")
	r.brings("", r.put("b.x", "needs made.x"))

	r.brings("", r.put("open.x", "nothing"))
	r.put("open.x", "fine")
	r.brings("", r.put("c.x", "needs open.x"))

	r.put("c.x", "bad fromCommand")
	r.brings("", r.put("c.x", "bad fromCommand\nmore"))

	if err := os.Remove(filepath.Join(r.spec.Root, "made.x")); err != nil {
		t.Fatal(err)
	}
	r.brings("d.x:1:1: needs: made.x", r.put("d.x", "needs made.x"))
}

func TestAnInstalledPackageIsSeen(t *testing.T) {
	r := newRig(t, "pull")
	r.brings("a.x:1:1: needs: node_modules/p", r.put("a.x", "needs node_modules/p"))
	r.put("node_modules/p", "fine")
	r.brings("", r.put("b.x", "needs node_modules/p"))
}

func TestEditsSideBySideShareAServer(t *testing.T) {
	r := newRig(t, "push")
	var editing sync.WaitGroup
	for i := range 8 {
		change := r.put(fmt.Sprint(i, ".x"), fmt.Sprint("bad ", i))
		editing.Go(func() { r.brings(fmt.Sprintf("%d.x:1:1: bad: %[1]d", i), change) })
	}
	editing.Wait()
	if n := r.logged("started"); n != 1 {
		t.Errorf("it started %d times", n)
	}
}

// The deaf server is sent more than its pipe and the client's backlog hold.
func TestAServerWithNoAnswerBlocksNothing(t *testing.T) {
	for kind, sign := range map[string]string{"unversioned": "reported", "deaf": "deaf"} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t, kind)
			var changes []Change
			for i := range 8 {
				changes = append(changes, r.put(fmt.Sprint(i, ".x"), "bad one\n"+strings.Repeat("-", 1<<20)))
			}
			ctx, cancel := context.WithCancel(t.Context())
			var checking sync.WaitGroup
			for range 2 {
				checking.Go(func() {
					if problems, err := r.pool.Check(ctx, r.spec, changes); problems != nil || !errors.Is(err, context.Canceled) {
						t.Errorf("got %v, %v", problems, err)
					}
				})
			}
			if err := testkit.Until(sign, func() bool { return r.logged(sign) > 0 }); err != nil {
				t.Error(err)
			}
			cancel()
			checking.Wait()
		})
	}
}

func TestAFailingServerIsExplainedAndGivenUp(t *testing.T) {
	for kind, want := range map[string]string{"dying": "(exit status 3), and said: out of rope", "garbled": "the limit is 16 MiB"} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t, kind)
			for range maxFailures + 2 {
				_, err := r.pool.Check(t.Context(), r.spec, []Change{r.put("a.x", "bad one")})
				if _, failed := errors.AsType[*Failure](err); !failed || !strings.Contains(err.Error(), want) {
					t.Fatalf("got %v", err)
				}
			}
			if n := r.logged("started"); n != maxFailures {
				t.Errorf("it started %d times", n)
			}
		})
	}
}

func TestAServerIsForFilesBelowAMarker(t *testing.T) {
	r := newRig(t, "push")
	r.put("member/mark", "")
	r.put("clone/.git/HEAD", "")
	absent := r.spec.LanguageServer
	absent.Command, absent.Optional = []string{"./not-installed"}, true
	misspelt := absent
	misspelt.Extensions, misspelt.Optional = []string{"y"}, false

	member := r.put("member/a.x", "text")
	got, err := r.pool.Assign(t.Context(), []config.LanguageServer{absent, misspelt, r.spec.LanguageServer}, []string{r.spec.Root}, []Change{
		member, r.put("clone/a.x", "text"), r.put("a.y", "text"), r.put("../outside.x", "text"), r.put("large.x", strings.Repeat("-", maxText+1)),
	})
	if err != nil || len(got.Batches) != 1 || len(got.Missing) != 1 {
		t.Fatalf("got %d batches, %v, %v", len(got.Batches), got.Missing, err)
	}
	if b := got.Batches[0]; b.Spec.Root != r.spec.Root || len(b.Changes) != 1 || b.Changes[0] != member {
		t.Errorf("got %d changes in %s", len(b.Changes), b.Spec.Root)
	}
}

func TestTheReportIsBoundedText(t *testing.T) {
	problems := make([]Problem, 1000)
	for i := range problems {
		problems[i] = Problem{"a.x", 1, 1, "\x1b[31mred\nforged.x:1:1: " + strings.Repeat("long ", 1000)}
	}
	got := Describe("", problems)
	if len(got) > 8<<10 || strings.Contains(got, "\x1b") || strings.Contains(got, "\nforged") || !strings.HasSuffix(got, "\nand 980 more") {
		t.Errorf("got %.1000q", got)
	}
}

func TestAnErrorThatNamesAMovedLineIsNotNew(t *testing.T) {
	before, after := []diagnostic{{Message: "first declared on line 3"}}, []diagnostic{{Message: "first declared on line 4"}}
	if got := newErrors(Change{}, before, after); got != nil {
		t.Errorf("got %v", got)
	}
}

func TestServersEndWithTheirFolder(t *testing.T) {
	r := newRig(t, "push")
	r.brings("a.x:1:1: bad: one", r.put("a.x", "bad one"))
	s := r.pool.servers[0]
	if r.pool.EndWithin(r.spec.Root + "2"); !r.pool.Runs(r.spec) {
		t.Error("the server of another folder has ended")
	}
	r.pool.EndWithin(filepath.Dir(r.spec.Root))
	select {
	case <-s.gone:
	default:
		t.Error("the server still runs")
	}
	r.brings("b.x:1:1: bad: two", r.put("b.x", "bad two"))
}
