//go:build unix

package checkpoint

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
)

// A project is a git work tree with a tracker.
type project struct {
	t        testing.TB
	dir      string
	tracker  *Tracker
	names    []string
	whole    bool
	warnings []string
}

func newProject(t testing.TB, setUp string) *project {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("no git")
	}
	t.Setenv("HOME", t.TempDir())
	p := &project{t: t, dir: paths.Resolve(t.TempDir())}
	p.sh("git init -q && git config user.name n && git config user.email n@example.com && " + setUp)
	p.tracker = New(Options{Dir: p.dir, Folder: t.TempDir(), Warn: func(text string) { p.warnings = append(p.warnings, text) }})
	return p
}

func (p *project) sh(script string) string {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir = p.dir
	out, _ := cmd.CombinedOutput() // a random command may well fail
	return string(out)
}

func (p *project) command(script string) *Command {
	p.whole = false
	writes, onlyWrites := permission.ParseScript(script).Writes()
	return &Command{Writes: writes, OnlyWrites: onlyWrites, Ended: time.Now, Commit: func(name string, whole bool) error {
		if p.whole = whole; name != "" {
			p.names = append(p.names, name)
		}
		return nil
	}}
}

func (p *project) run(script string) {
	c := p.command(script)
	p.tracker.Begin(p.t.Context(), c)
	p.sh(script)
	p.tracker.End(p.t.Context(), c)
}

// undo returns the paths that it has left, with the reasons.
func (p *project) undo() (left []string) {
	all := History{Top: p.dir, Steps: map[string][]Step{}}
	for _, name := range p.names {
		h, err := Load(p.tracker.opts.Folder, name)
		if err != nil {
			p.t.Fatal(err)
		}
		for path, steps := range h.Steps {
			all.Steps[path] = append(all.Steps[path], steps...)
		}
	}
	p.names = nil
	outcomes, err := all.Restore()
	if err != nil || p.warnings != nil {
		p.t.Fatal(err, p.warnings)
	}
	for _, o := range outcomes {
		if o.Err != nil {
			left = append(left, fmt.Sprintf("%s: %v", o.Path[len(p.dir)+1:], o.Err))
		}
	}
	return left
}

// files returns the kind, mode and content of all below a folder of the project, but for .git.
func (p *project) files(below string) map[string]string {
	all := map[string]string{}
	_ = filepath.Walk(filepath.Join(p.dir, below), func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.Name() == ".git" && below != ".git" {
			return cmp.Or(err, filepath.SkipDir)
		}
		data, _ := readContent(path, statOf(info))
		all[path[len(p.dir):]] = fmt.Sprintf("%v %q", info.Mode(), data)
		return nil
	})
	return all
}

const seed = `mkdir -p d/e empty && printf 'one\r\n' > a && echo two > d/a && printf '\0\377' > d/e/b && echo '* text=auto' > .gitattributes &&
	ln -s a l && chmod 600 d/a && git add . 2>&1 && git commit -qm one && echo mine >> d/a && echo new > b`

func TestRandomCommandsAreTakenBack(t *testing.T) {
	names := []string{"a", "b", "l", "d", "d/a", "d/e", "d/e/b", "empty", "empty/c", "n/m", "n", "'./:x *'", "'two\nlines'"}
	scripts := []string{
		"echo $RANDOM$$ > X", "echo more >> X", "rm -rf X", "mv X Y", "git mv X Y", "cp -pR X Y", "mkdir -p X", "ln -sfn Y X", "ln X Y",
		"chmod 751 X", "chmod 700 X", "sed -i.bak s/o/0/ X", ": > X", "git checkout -q -- .", "git clean -qfd", "git add -A",
		"rm -rf X && mkdir X && echo in > X/a", "touch -r X t && printf 'ONE\\r\\n' > X && touch -r t X",
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	p := newProject(t, seed)
	before := p.files("")
	for range 60 {
		var ran []string
		for range 1 + random.IntN(4) {
			var parts []string
			for range 1 + random.IntN(3) {
				parts = append(parts, strings.NewReplacer("X", pick(names), "Y", pick(names)).Replace(pick(scripts)))
			}
			ran = append(ran, strings.Join(parts, "; "))
			p.run(ran[len(ran)-1])
			if random.IntN(5) == 0 {
				p.tracker = New(p.tracker.opts) // a restart
			}
		}
		gits := p.files(".git")
		left := p.undo()
		if after := p.files(""); left != nil || !maps.Equal(before, after) || !maps.Equal(gits, p.files(".git")) {
			t.Fatalf("after %q, left %q and\n%v, want\n%v", ran, left, after, before)
		}
	}
}

func TestWhatStays(t *testing.T) {
	const setUp = `printf 'out/\n*.key\n' > .gitignore && mkdir out && echo o > out/o && echo k > a.key && echo a > a && echo t > t.key &&
		git add . && git add -f t.key && git commit -qm one`
	for _, c := range []struct {
		script, user, left, check, want string
		whole                           bool
	}{
		{script: "echo x > a && echo x > t.key", check: "cat a t.key", want: "a\nt\n", whole: true},
		{script: "echo x > a", user: "echo mine > a", left: "a: it has been changed since", check: "cat a", want: "mine\n", whole: true},
		{script: "echo x > out/o", check: "cat out/o", want: "x\n"},
		{script: "rm *.key", check: "ls *.key", want: "t.key\n"},
		{script: "rm .gitignore", check: "cat a.key out/o .gitignore", want: "k\no\nout/\n*.key\n"},
		{script: "mkdir n && touch n/a n/b.key", left: "n: it holds other files", check: "ls n", want: "b.key\n"},
		{script: "git init -q sub && touch sub/a", left: "sub: " + doubtNested, check: "ls sub", want: "a\n"},
		{script: "git rm -q a && git commit -qm two", user: "git reflog expire --expire=now --all; rm -rf .git/objects/??", check: "cat a", want: "a\n"},
		{script: "mv a A", check: "ls | grep -ix a", want: "a\n", whole: true},
		{script: "mv a b", user: "echo mine > a", left: "a: it has been changed since\nb: " + errOnlyCopy.Error(), check: "cat a b", want: "mine\na\n", whole: true},
		{script: "touch ../outside", check: "ls ../outside", want: "../outside\n"},
	} {
		p := newProject(t, setUp)
		p.run(c.script)
		p.sh(c.user)
		if left, got := strings.Join(p.undo(), "\n"), p.sh(c.check); left != c.left || got != c.want || p.whole != c.whole {
			t.Errorf("%s: left %q, then %q, whole %v", c.script, left, got, p.whole)
		}
	}
}

func TestChangesOfDoubtfulOriginStay(t *testing.T) {
	for name, c := range map[string]struct {
		started, ended time.Duration
		script, left   string
	}{
		"amid a long command": {-time.Hour, time.Hour, "echo mine > a", "a: " + doubtOwner},
		"after its exit":      {-time.Minute, -time.Second, "rm a", "a: " + doubtOwner},
		"moved in":            {time.Second, time.Minute, "mv a.key b", "b: " + doubtMovedIn},
		"moved over another":  {time.Second, time.Minute, "mv a.key a", "a: " + doubtMovedIn},
	} {
		p := newProject(t, "echo '*.key' > .gitignore && echo k > a.key && echo a > a")
		p.tracker.Prepare(t.Context())
		command := p.command(c.script)
		command.Started, command.Ended = time.Now().Add(c.started), func() time.Time { return time.Now().Add(c.ended) }
		p.tracker.Resume(command)
		p.sh(c.script)
		p.tracker.End(t.Context(), command)
		if left := strings.Join(p.undo(), "\n"); left != c.left {
			t.Errorf("%s: left %q", name, left)
		}
	}
}

func TestAMovedFileStaysIfItsFolderIsGone(t *testing.T) {
	p := newProject(t, "mkdir d && echo only > d/a")
	p.run("mv d/a b")
	p.sh("rmdir d")
	if left := p.undo(); len(left) != 2 || p.sh("cat b") != "only\n" {
		t.Errorf("left %q, and the files %v", left, p.files(""))
	}
}

func TestTheFirstCommandInAnEmptyProjectIsCovered(t *testing.T) {
	p := newProject(t, "true")
	p.run("touch a")
	if left := p.undo(); left != nil || p.sh("ls") != "" {
		t.Errorf("left %q, and the files %v", left, p.files(""))
	}
}

func TestHomeFolderIsNotCovered(t *testing.T) {
	p := newProject(t, "echo a > a")
	t.Setenv("HOME", p.dir)
	if p.run("rm a"); p.names != nil || len(p.warnings) != 1 || !strings.Contains(p.warnings[0], "home folder") {
		t.Errorf("checkpoints %q, warnings %q", p.names, p.warnings)
	}
}

func TestPruneDropsTheOldestCheckpoints(t *testing.T) {
	p := newProject(t, "echo 1 > a")
	for _, script := range []string{"echo 2 > a", "echo 3 > a"} {
		p.run(script)
	}
	s := p.tracker.tree.store
	if err := os.Truncate(s.object(p.tracker.tree.entries["a"].Object), maxSpace); err != nil {
		t.Fatal(err)
	}
	s.prune(p.tracker.tree.entries)
	if _, err := Load(s.folder, p.names[0]); err == nil || len(s.sizes()) != 2 {
		t.Errorf("the old checkpoint gives %v, and the objects are %v", err, s.sizes())
	}
	if p.names = p.names[1:]; p.undo() != nil || p.sh("cat a") != "2\n" {
		t.Error("the newest checkpoint is not whole")
	}
}

// BenchmarkGoSource gives what checkpoints add to a command that edits a file in a copy of Go's own tree.
func BenchmarkGoSource(b *testing.B) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Fatal(err)
	}
	b.Setenv("FROM", strings.TrimSpace(string(root)))
	p := newProject(b, `cp -RL "$FROM"/src "$FROM"/test "$FROM"/api . ; chmod -R u+w . && git -c core.compression=0 add .`)
	began := time.Now()
	p.tracker.Prepare(b.Context())
	first := time.Since(began)
	files, _ := filepath.Glob(filepath.Join(p.dir, "src/*/*.go"))
	for i := 0; b.Loop(); i++ {
		c := p.command("")
		p.tracker.Begin(b.Context(), c)
		if err := atomicfile.Write(files[i%len(files)], []byte(strconv.Itoa(i))); err != nil {
			b.Fatal(err)
		}
		p.tracker.End(b.Context(), c)
	}
	b.ReportMetric(first.Seconds(), "s/first")
	b.ReportMetric(float64(len(p.tracker.tree.entries)), "entries")
}
