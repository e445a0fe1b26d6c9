//go:build unix

package checkpoint

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/process/runner"
)

// A project is a git work tree with a tracker.
type project struct {
	t       testing.TB
	dir     string
	tracker *Tracker
	names   []string
}

func newProject(t testing.TB, setUp string) *project {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("no git")
	}
	t.Setenv("HOME", t.TempDir())
	p := &project{t: t, dir: paths.Resolve(t.TempDir())}
	p.sh("git init -q && git config user.name n && git config user.email n@example.com && " + setUp)
	p.tracker = p.newTracker(t.TempDir(), "one")
	return p
}

func (p *project) newTracker(state, session string) *Tracker {
	return New(Options{State: state, Session: session, Folders: func() []string { return []string{p.dir} }, Warn: func(text string) { p.t.Error(text) }})
}

func (p *project) sh(script string) {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir = p.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v: %s", script, err, out)
	}
}

func (p *project) command() *Command {
	return &Command{Activity: Activity{Run: p.t.TempDir()}, Commit: func(name string, _ []Change, _ bool) error {
		p.names = append(p.names, name)
		return nil
	}}
}

// turn runs each script as a command of one turn.
func (p *project) turn(scripts ...string) {
	p.tracker.NewTurn()
	for _, script := range scripts {
		c := p.command()
		if err := p.tracker.Begin(p.t.Context(), c); err != nil {
			p.t.Fatal(err)
		}
		p.sh(script)
		p.tracker.End(p.t.Context(), c)
	}
}

// change returns what the nth checkpoint has for a file, with its old content.
func (p *project) change(n int, name string) (Change, string, error) {
	archive := OpenArchive(p.t.Context(), p.tracker.opts.State)
	defer archive.Close()
	saved, contents, err := archive.Load(p.tracker.opts.Session, p.names[n])
	for _, c := range saved.Changes {
		if string(c.Path) != filepath.Join(p.dir, name) {
			continue
		}
		content, err := contents.Open(c.Before)
		if err != nil {
			return c, "", err
		}
		defer content.Close()
		data, err := io.ReadAll(content)
		return c, string(data), err
	}
	return Change{}, "", err
}

// copies returns the sum of the sizes of the store's large copies.
func (p *project) copies() (total int64) {
	for _, size := range p.tracker.store.files() {
		if size > 100_000 {
			total += size
		}
	}
	return total
}

func TestChangesOfDoubtfulOrigin(t *testing.T) {
	const hour, second = time.Hour, time.Second
	for name, c := range map[string]struct {
		started, ended time.Duration
		endless, lost  bool
		script, doubt  string
	}{
		"near the start":           {started: -30 * second, ended: hour, script: "echo mine > a"},
		"near the end":             {started: -hour, ended: 5 * second, script: "echo mine > a"},
		"amid a long command":      {started: -hour, ended: hour, script: "echo mine > a", doubt: skipUncertainTime},
		"soon after a server's":    {started: -30 * second, ended: hour, endless: true, script: "echo mine > a", doubt: skipUncertainTime},
		"after its exit":           {started: -time.Minute, ended: -second, script: "rm a", doubt: skipUncertainTime},
		"before its loss is found": {started: -hour, ended: 5 * second, lost: true, script: "echo mine > a", doubt: skipUncertainTime},
	} {
		p := newProject(t, "echo a > a")
		p.tracker.Prepare(t.Context())
		command := p.command()
		command.Endless = c.endless
		status, _ := json.Marshal(runner.Status{Exit: &runner.Exit{At: time.Now().Add(c.ended), Lost: c.lost}})
		if err := os.WriteFile(filepath.Join(command.Run, "status"), status, 0o600); err != nil {
			t.Fatal(err)
		}
		p.tracker.Resume(command, time.Now().Add(c.started))
		p.sh(c.script)
		p.tracker.End(t.Context(), command)
		if change, old, err := p.change(0, "a"); change.SkipReason != c.doubt || old != "a\n" {
			t.Errorf("%s: the doubt is %q, and the old content %q, %v", name, change.SkipReason, old, err)
		}
	}
}

func TestWhatGitHasIsNotCopied(t *testing.T) {
	p := newProject(t, `git config core.autocrlf true && seq 100000 > lf && sed 's/$/\r/' lf > crlf && git add . 2>&1 && git commit -qm one`)
	want, err := os.ReadFile(filepath.Join(p.dir, "crlf"))
	if err != nil {
		t.Fatal(err)
	}
	p.tracker.Prepare(t.Context())
	if p.copies() != 0 {
		t.Errorf("the copies take %d bytes", p.copies())
	}
	p.turn("rm -rf crlf .git")
	if _, old, err := p.change(0, "crlf"); old != string(want) {
		t.Errorf("the old content has %d bytes, want %d: %v", len(old), len(want), err)
	}
}

func TestSessionsShareAStore(t *testing.T) {
	p := newProject(t, "head -c 200000 /dev/urandom > data")
	state := p.tracker.opts.State
	p.tracker.Prepare(t.Context())
	p.tracker = p.newTracker(state, "two")
	p.turn("rm data")
	if p.copies() != 200_000 {
		t.Errorf("the copies take %d bytes", p.copies())
	}
	for _, c := range []struct {
		deleted string
		want    int64
	}{{"one", 200_000}, {"two", 0}} {
		if err := os.RemoveAll(sessionFolder(state, c.deleted)); err != nil {
			t.Fatal(err)
		}
		Sweep(t.Context(), state)
		if p.copies() != c.want {
			t.Errorf("without the session %s, the copies take %d bytes", c.deleted, p.copies())
		}
	}
}

func TestPruningKeepsWhatTheNewestTurnReplaced(t *testing.T) {
	const fill = "head -c 300000 /dev/urandom > a"
	p := newProject(t, fill)
	p.turn(fill)
	p.turn(fill, fill, fill)
	if !p.tracker.store.prune(t.Context(), 1) || p.copies() != 600_000 { // that, and the file as it is
		t.Errorf("the copies take %d bytes", p.copies())
	}
	if _, _, err := p.change(0, "a"); err == nil {
		t.Error("the old turn is still there")
	}
	if _, old, err := p.change(1, "a"); len(old) != 300_000 {
		t.Errorf("the newest turn's old content has %d bytes: %v", len(old), err)
	}
}

func TestPruningKeepsAContentThatGitHasDropped(t *testing.T) {
	p := newProject(t, "echo only-staged > a && git add a")
	p.tracker.Prepare(t.Context())
	p.sh("git rm -q --cached a && git gc -q --prune=now")
	p.turn("true")
	if !p.tracker.store.prune(t.Context(), maxStore) {
		t.Fatal("it was not pruned")
	}
	p.turn("rm a")
	if _, old, err := p.change(len(p.names)-1, "a"); old != "only-staged\n" {
		t.Errorf("the old content is %q: %v", old, err)
	}
}

func TestAFolderThatIsNoLongerIgnoredIsGuarded(t *testing.T) {
	p := newProject(t, "echo vendor > .gitignore && mkdir vendor && cd vendor && seq 600 | xargs touch && echo mine > 1")
	p.tracker.Prepare(t.Context())
	p.sh("rm .gitignore")
	p.turn("rm -r vendor")
	if _, old, err := p.change(0, "vendor/1"); old != "mine\n" {
		t.Errorf("the old content is %q: %v", old, err)
	}
}

func TestATreeThatIsCutShortCountsAsNone(t *testing.T) {
	p := newProject(t, "echo a > a")
	p.turn("echo b > b")
	file, project := p.tracker.treeFile(), p.tracker.store.project
	data, err := os.ReadFile(file)
	if whole, _ := readTree(file, project); err != nil || whole == nil {
		t.Fatal("the whole tree cannot be read", err)
	}
	for _, size := range []int{0, 5, len(data) / 2, len(data) - 1} {
		if err := os.WriteFile(file, data[:size], 0o600); err != nil {
			t.Fatal(err)
		}
		if cut, _ := readTree(file, project); cut != nil {
			t.Errorf("%d of its %d bytes pass for a tree", size, len(data))
		}
	}
}

func TestACommandThatRunsThroughAnUpgradeIsCovered(t *testing.T) {
	p := newProject(t, "echo tracked > a && echo data > .gitignore && git add . && echo copied > b && mkdir data && echo d > data/d")
	folder := sessionFolder(p.tracker.opts.State, "one")
	// The names are git's, of the three contents.
	name := func(text string) Hash { n, _ := HashOf(strings.NewReader(text), ""); return n }
	p.sh(fmt.Sprintf(`mkdir -p %[1]s/objects && cp b %[1]s/objects/%[4]s && cat > %[1]s/tree <<'END'
"\"%[2]s\""
{"path":"\"a\"","kind":"file","mode":420,"size":8,"object":"%[3]s"}
{"path":"\"b\"","kind":"file","mode":420,"size":7,"object":"%[4]s"}
{"path":"\".gitignore\"","kind":"file","mode":420,"size":5,"object":"%[5]s"}
{"path":"\"data\"","kind":"ignored","mode":493}
END`, folder, p.dir, name("tracked\n"), name("copied\n"), name("data\n")))
	command := p.command()
	p.tracker.Resume(command, time.Now())
	p.sh("rm a b")
	p.tracker.End(t.Context(), command)
	for file, want := range map[string]string{"a": "tracked\n", "b": "copied\n", "data/d": "", ".git/HEAD": ""} {
		if c, old, err := p.change(0, file); old != want || err != nil || c.SkipReason != "" {
			t.Errorf("%s held %q: %v %s", file, old, err, c.SkipReason)
		}
	}
}

// BenchmarkGoSource gives what checkpoints add to a command that edits a file in a copy of Go's own tree.
func BenchmarkGoSource(b *testing.B) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Fatal(err)
	}
	b.Setenv("FROM", strings.TrimSpace(string(root)))
	p := newProject(b, `cp -RL "$FROM"/src "$FROM"/test . ; chmod -R u+w . && git -c core.compression=0 add .`)
	began := time.Now()
	p.tracker.Prepare(b.Context())
	first := time.Since(began)
	files, _ := filepath.Glob(filepath.Join(p.dir, "src/*/*.go"))
	for i := 0; b.Loop(); i++ {
		c := p.command()
		if err := p.tracker.Begin(b.Context(), c); err != nil {
			b.Fatal(err)
		}
		if err := atomicfile.Write(files[i%len(files)], []byte(strconv.Itoa(i))); err != nil {
			b.Fatal(err)
		}
		p.tracker.End(b.Context(), c)
	}
	b.ReportMetric(first.Seconds(), "s/first")
	b.ReportMetric(float64(p.tracker.logged), "entries")
}
