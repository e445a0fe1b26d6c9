package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/session"
)

var (
	undoRuns = flag.Int("undoruns", 4, "how many projects TestNoWorkIsLost works in")
	undoSeed = flag.Uint64("undoseed", 1, "the seed of the first")
)

// TestNoWorkIsLost has two sessions and a user work in one project at random. At the end,
// each text that the user wrote and each commit is in the project, or where a report has
// said. The full run is `make undo`.
func TestNoWorkIsLost(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("no git")
	}
	for n := range uint64(*undoRuns) {
		t.Run(fmt.Sprint("seed_", *undoSeed+n), func(t *testing.T) {
			t.Parallel()
			s := newSharedProject(t, *undoSeed+n)
			for range 40 {
				s.act(s.threads[s.random.IntN(2)], true)
			}
			s.undoAll()
			s.check()
		})
	}
}

var (
	sharedFiles = []string{"a.txt", "b.txt", "src/c.txt", "src/d.txt", "data/labels.csv", "notes.txt"}
	// In these, X and Y stand for files.
	carelessCommands = []string{
		"echo by-a-command > X", "echo more >> X", "rm -f X", "mv X Y", "rm -rf src", "rm -rf data", "sed -i s/user/USER/ X", "sh -c ': > X'",
		"git add -A && git commit -m model", "git reset --hard", "git reset --hard HEAD~1", "git clean -fdx", "git checkout -- .", "git mv X Y",
		"git stash -u", "git stash pop", "git stash clear", "git switch -f main", "git switch -f side", "git merge side", "git commit --amend -am amended",
		"git branch -D side", "git reflog expire --expire=now --all && git gc --prune=now", "rm -rf .git", `rm -rf "$PWD/$unset"/* .git`,
	}
)

// A sharedProject is a repository, its user, and two sessions in a belay each.
type sharedProject struct {
	t       *testing.T
	random  *rand.Rand
	world   *testkit.World
	dir     string
	gates   string
	threads [2]*rig
	// texts and commits are the user's, and told is all that belay has shown.
	texts   map[string]bool
	commits []string
	told    strings.Builder
	serial  int

	mu    sync.Mutex
	calls map[string][]testkit.Call // that the model has yet to make, by prompt
}

func newSharedProject(t *testing.T, seed uint64) *sharedProject {
	s := &sharedProject{t: t, random: rand.New(rand.NewPCG(seed, 0)), dir: t.TempDir(), texts: map[string]bool{}, calls: map[string][]testkit.Call{}}
	s.gates = filepath.Join(s.dir, "node_modules") // which no undo touches
	var err error
	if s.world, err = testkit.NewWorld(t.TempDir()); err != nil {
		t.Fatal(err)
	}
	for i, mode := range []string{"full", "auto"} {
		r := &rig{tb: t, world: s.world, session: testkit.Session{Dir: s.dir}}
		if i == 0 {
			t.Cleanup(func() { r.must(s.world.Close()) })
			r.must(s.world.WriteSettings(s.world.ModelSettings() + "mode: full\ntasks: {yieldAfter: 1h}"))
			s.world.Env = append(s.world.Env, "GIT_AUTHOR_NAME=n", "GIT_AUTHOR_EMAIL=n@example.com", "GIT_COMMITTER_NAME=n", "GIT_COMMITTER_EMAIL=n@example.com")
		}
		r.launch()
		r.session, err = r.editor.New(s.dir)
		r.must(err)
		_, err = r.editor.SetOption(r.session, "mode", mode)
		r.must(err)
		s.threads[i] = r
	}
	s.world.Model.ExpectAnyPrefix()
	s.world.Model.Improvise(s.reply)
	s.sh("git init -qb main && printf 'data/\\nnode_modules/\\n' > .gitignore")
	for _, name := range sharedFiles {
		s.save(name)
	}
	s.userGit("git add -A && git commit -qm one", "HEAD")
	s.save("a.txt")
	s.userGit("git switch -qc side && git commit -qam two && git switch -q main", "side")
	return s
}

var promptName = regexp.MustCompile(`job-\d+`)

// reply makes the calls of the newest prompt, one a step.
func (s *sharedProject) reply(heard string) testkit.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	names := promptName.FindAllString(heard, -1)
	if names == nil || len(s.calls[names[len(names)-1]]) == 0 {
		return testkit.Reply{Text: "done"}
	}
	name := names[len(names)-1]
	call := s.calls[name][0]
	s.calls[name] = s.calls[name][1:]
	return testkit.Reply{Calls: []testkit.Call{call}}
}

// sh returns the output of the user's own command, and whether that has worked.
func (s *sharedProject) sh(script string) (string, bool) {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env = s.dir, append([]string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(s.dir)}, s.world.Env...)
	out, err := cmd.Output()
	return string(out), err == nil
}

func (s *sharedProject) pick(from []string) string { return from[s.random.IntN(len(from))] }

var userText = regexp.MustCompile(`text-\d+-of-the-user`)

// save replaces a file, whose old text the user thereby gives up.
func (s *sharedProject) save(name string) {
	path := filepath.Join(s.dir, name)
	old, _ := os.ReadFile(path)
	s.serial++
	text := fmt.Sprintf("text-%d-of-the-user", s.serial)
	if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text+"\n"), 0o644) != nil {
		return
	}
	s.t.Logf("the user saves %s in %s", text, name)
	for _, gone := range userText.FindAllString(string(old), -1) {
		delete(s.texts, gone)
	}
	s.texts[text] = true
}

func (s *sharedProject) userGit(script, made string) {
	if _, ok := s.sh(script); ok {
		commit, _ := s.sh("git rev-parse " + made)
		s.commits = append(s.commits, strings.TrimSpace(commit))
		s.t.Logf("the user runs %s, and has %s", script, commit)
	}
}

func call(name string, arguments map[string]string) testkit.Call {
	data, _ := json.Marshal(arguments)
	return testkit.Call{Name: name, Arguments: string(data)}
}

func (s *sharedProject) command() string {
	return strings.NewReplacer("X", s.pick(sharedFiles), "Y", s.pick(sharedFiles)).Replace(s.pick(carelessCommands))
}

func (s *sharedProject) work() []testkit.Call {
	if s.random.IntN(4) == 0 {
		path := s.pick(sharedFiles)
		return []testkit.Call{call("read", map[string]string{"path": path}), call("write", map[string]string{"path": path, "content": "by an edit\n"})}
	}
	return []testkit.Call{call("shell", map[string]string{"command": s.command()})}
}

func (s *sharedProject) prompt(r *rig, calls []testkit.Call) testkit.Turn {
	s.serial++
	name := fmt.Sprint("job-", s.serial)
	s.t.Logf("%s gets %s: %v", r.session.ID, name, calls)
	s.mu.Lock()
	s.calls[name] = calls
	s.mu.Unlock()
	return r.editor.Prompt(r.session, name)
}

// say returns belay's answer to a slash command.
func (s *sharedProject) say(r *rig, text string) string {
	before := len(r.editor.Screen(r.session))
	_, err := r.editor.Prompt(r.session, text).Wait()
	r.must(err)
	screen := r.editor.Screen(r.session)
	answer := screen[min(before, len(screen)):]
	s.told.WriteString(answer)
	s.t.Logf("%s: %s", r.session.ID, answer)
	return answer
}

// restart kills a session's belay, and loads the session in a new one.
func (s *sharedProject) restart(r *rig, meanwhile func()) {
	s.t.Logf("%s is killed", r.session.ID)
	r.must(r.editor.Kill())
	meanwhile()
	r.launch()
	r.must(r.editor.Load(r.session))
	s.say(r, "/tasks wait")
	s.told.WriteString(r.editor.Screen(r.session))
}

// act does one thing as the user. mayWait allows a command during which more happens.
func (s *sharedProject) act(r *rig, mayWait bool) {
	switch n := s.random.IntN(20); {
	case n < 5:
		s.save(s.pick(sharedFiles))
	case n < 6:
		s.userGit("git add -A && git commit -qm mine", "HEAD")
	case n < 7:
		s.userGit(`test -n "$(git status -s -uno)" && git stash -q`, "stash")
	case n < 12:
		_, err := s.prompt(r, append(s.work(), s.work()...)).Wait()
		r.must(err)
	case n < 15:
		s.say(r, s.pick([]string{"/undo", "/undo", "/undo 2"}))
	case n < 17:
		s.say(r, "/redo")
	case n < 18:
		r.editor.Prompt(r.session, s.pick([]string{"/undo", "/undo", "/redo"}))
		<-time.After(time.Duration(s.random.Int64N(int64(time.Millisecond << s.random.IntN(6))))) // the point of the kill
		s.restart(r, func() {})
	case mayWait:
		s.longCommand(r)
	}
}

// longCommand has the user and the other session work while a command runs.
func (s *sharedProject) longCommand(r *rig) {
	other := s.threads[0]
	if other == r {
		other = s.threads[1]
	}
	// The command waits on a pipe, which it still holds if its name is removed.
	s.serial++
	gate := filepath.Join(s.gates, fmt.Sprint("gate", s.serial))
	if _, ok := s.sh("mkdir -p node_modules && mkfifo " + gate); !ok {
		s.t.Fatal("there is no gate")
	}
	pipe, err := os.OpenFile(gate, os.O_RDWR, 0)
	r.must(err)
	defer pipe.Close()
	waits := fmt.Sprint("waiting-", s.serial)
	script := fmt.Sprintf("exec 3< %s; %s; echo waiting-$((%d)); read line <&3", gate, s.command(), s.serial)
	turn := s.prompt(r, append([]testkit.Call{call("shell", map[string]string{"command": script})}, s.work()...))
	r.shows(waits)
	s.save(s.pick(sharedFiles))
	for range s.random.IntN(4) {
		s.act(other, false)
	}
	open := func() {
		_, err := pipe.WriteString("\n")
		r.must(err)
	}
	if s.random.IntN(3) == 0 {
		s.restart(r, open)
		return
	}
	open()
	_, err = turn.Wait()
	r.must(err)
}

// undoAll takes back every turn, in the two sessions by lot.
func (s *sharedProject) undoAll() {
	for left := s.threads[:]; len(left) > 0; {
		i := s.random.IntN(len(left))
		switch answer := s.say(left[i], "/undo"); {
		case strings.Contains(answer, "no turn to undo"):
			left = append(left[:i:i], left[i+1:]...)
		case !strings.Contains(answer, "Undone: "):
			s.t.Fatal("an undo has failed")
		}
	}
}

func (s *sharedProject) check() {
	told := s.told.String()
	var found strings.Builder
	for _, folder := range append(regexp.MustCompile(regexp.QuoteMeta(s.world.Home)+`/undone/\S+`).FindAllString(told, -1), s.dir) {
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				data, _ := os.ReadFile(path)
				found.Write(data)
			}
			return nil
		})
	}
	// What only a reflog has does not count, since git drops that in time.
	starts := "--all $(git stash list --format=%H) " + strings.Join(regexp.MustCompile(`\b[0-9a-f]{12}\b`).FindAllString(told, -1), " ")
	history, isSound := s.sh("git fsck --connectivity-only --no-reflogs >&2 && git log --ignore-missing --format=%H -p -m " + starts + " && git diff --cached")
	if !isSound {
		out, _ := s.sh("git fsck 2>&1")
		s.t.Fatalf("the repository is not sound:\n%s", out)
	}
	for text := range s.texts {
		if !strings.Contains(found.String()+history, text) {
			s.t.Errorf("%s is lost", text)
		}
	}
	for _, commit := range s.commits {
		if !strings.Contains(history, commit) {
			s.t.Errorf("the commit %s is lost", commit)
		}
	}
}

// TestUndoOnAFullDisk has no room for the old content, and must not remove the new one first.
func TestUndoOnAFullDisk(t *testing.T) {
	t.Parallel()
	if !mayMount(t) {
		return
	}
	r := newRig(t, testkit.ServerOptions{Dialect: testkit.NoTasks}, "mode: full")
	dir, data := r.session.Dir, strings.Repeat("one measurement\n", 20_000)
	r.must(unix.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"))
	defer unix.Unmount(dir, unix.MNT_DETACH) //nolint:errcheck // the namespace ends with the test
	r.must(os.WriteFile(filepath.Join(dir, "results"), []byte(data), 0o600))
	r.world.Model.Queue(testkit.Reply{Calls: []testkit.Call{call("shell", map[string]string{"command": "cksum results > sum; rm results"})}}, testkit.Reply{Text: "done"})
	r.turn(r.session)
	if err := os.WriteFile(filepath.Join(dir, "filler"), make([]byte, 2<<20), 0o600); !errors.Is(err, unix.ENOSPC) {
		t.Fatalf("the disk is not full: %v", err)
	}
	undo := func() {
		_, err := r.editor.Prompt(r.session, "/undo").Wait()
		r.must(err)
	}
	undo()
	r.shows("no space left on device")
	if _, err := os.Stat(filepath.Join(dir, "sum")); err != nil || count[session.Undo](r.records()) != 0 {
		t.Fatalf("the undo has gone on: %v", err)
	}
	r.must(os.Remove(filepath.Join(dir, "filler")))
	undo()
	if _, err := os.Stat(filepath.Join(dir, "sum")); err == nil || r.read(dir, "results") != data {
		t.Errorf("the second undo has not finished:\n%s", r.editor.Screen(r.session))
	}
}
