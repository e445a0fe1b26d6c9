//go:build unix

package undo

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/session"
)

// A rig is one session in a real folder.
type rig struct {
	*Project
	t        testing.TB
	opts     Options
	dir      string
	events   []session.Event
	warnings []string
	serial   int
	// undone is the request of the last undo.
	undone Request
}

// newRig runs setUp in a new folder, as the user.
func newRig(t testing.TB, setUp string) *rig {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("no git")
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	settings := "[user]\nname = n\nemail = n@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n"
	if err := os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, dir: filepath.Join(paths.Resolve(t.TempDir()), "project")}
	r.must(os.Mkdir(r.dir, 0o755))
	if out, err := r.try(setUp); err != nil {
		t.Fatalf("%s: %v: %s", setUp, err, out)
	}
	return r.open(t.TempDir(), "one", r.dir)
}

// open returns a further session.
func (r *rig) open(state, id, dir string) *rig {
	s := &rig{t: r.t, dir: dir}
	s.opts = Options{
		State: state, Session: id, Folders: func() []string { return []string{dir} }, Editor: func() Editor { return Editor{} },
		Commit: func(e session.Event) error { s.events = append(s.events, e); return nil },
		Warn:   func(text string) { s.warnings = append(s.warnings, text) },
	}
	s.restart()
	return s
}

func (r *rig) restart() { r.Project = New(r.opts) }

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) try(script string) (string, error) {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir = paths.NearestFolder(r.dir)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// sh is a command of the user's, which may well fail.
func (r *rig) sh(script string) string {
	out, _ := r.try(script)
	return out
}

// begin starts a command of the session's, which goes on until end.
func (r *rig) begin(script string) (end func()) {
	r.serial++
	call := fmt.Sprint(r.opts.Session, r.serial)
	end, err := r.Commands.Begin(r.t.Context(), Command{Call: call, Script: permission.ParseScript(script), Dir: r.dir, Run: filepath.Join(r.opts.State, call)})
	r.must(err)
	r.sh(script)
	return end
}

func (r *rig) run(scripts ...string) {
	for _, script := range scripts {
		r.begin(script)()
	}
}

func (r *rig) edit(name, text string) {
	doc, err := r.Documents.Load(r.t.Context(), Locate(r.opts.Folders(), paths.From(r.dir, name)))
	r.must(err)
	r.must(r.Edits.Apply(r.t.Context(), "edit", []*Edit{{Doc: doc, Text: text}}))
}

// undo takes back all since the last one.
func (r *rig) undo() Report {
	r.serial++
	r.undone = Request{Changes: r.events, Copies: r.Undoer.CopiesName(fmt.Sprint(r.serial)), Kept: func(string) error { return nil }}
	r.events = nil
	report, err := r.Undoer.Undo(r.t.Context(), r.undone)
	r.must(err)
	return report
}

func (r *rig) redo() Report {
	report, err := r.Undoer.Redo(r.t.Context(), r.undone.Copies, r.undone.Copies+"-redo", r.undone.Kept)
	r.must(err)
	r.events = r.undone.Changes
	return report
}

// left returns a line for each path that is not as it was to be.
func left(report Report) string {
	var lines []string
	for _, o := range report.Files {
		if why := cmp.Or(o.Left, o.Partial); why != nil {
			lines = append(lines, fmt.Sprintf("%s: %v", o.Path, why))
		}
	}
	return strings.Join(lines, "\n")
}

// files returns the kind, mode and content of all in a folder, but for git's own.
func files(folder string) map[string]string {
	all := map[string]string{}
	_ = filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.Name() == ".git" && info.IsDir() {
			return cmp.Or(err, filepath.SkipDir)
		}
		var data []byte
		if v, _ := onDisk(path); v.Kind.HasContent() {
			data, _ = v.read()
		}
		all[path[len(folder):]] = fmt.Sprintf("%v %q", info.Mode(), data)
		return nil
	})
	return all
}

// kept returns the contents in a folder of copies, sorted.
func kept(folder string) string {
	var texts []string
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, _ := os.ReadFile(path)
			texts = append(texts, string(data))
		}
		return err
	})
	slices.Sort(texts)
	return strings.Join(texts, "")
}
