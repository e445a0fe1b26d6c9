//go:build unix

package undo

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/permission"
)

const mixedFiles = `mkdir -p d/e empty && printf 'one\r\n' > a && echo two > d/a && printf '\0\377' > d/e/b && echo '* text=auto' > .gitattributes &&
	ln -s a l && chmod 600 d/a`

func TestRandomCommandsAreUndoneAndRedone(t *testing.T) {
	names := []string{"a", "b", "l", "d", "d/a", "d/e", "d/e/b", "empty", "empty/c", "n/m", "n", "'./:x *'", "'two\nlines'"}
	scripts := []string{
		"echo $RANDOM$$ > X", "echo more >> X", "rm -rf X", "mv X Y", "git mv X Y", "cp -pR X Y", "mkdir -p X", "ln -sfn Y X", "ln -f X Y",
		"chmod 751 X", "chmod 700 X", "sed -i.bak s/o/0/ X", ": > X", "git checkout -q -- .", "git clean -qfdx", "git add -A",
		"rm -rf X && mkdir X && echo in > X/a", "touch -r X t && printf 'ONE\\r\\n' > X && touch -r t X",
	}
	for name, setUp := range map[string]string{
		"git":    mixedFiles + " && git init -q && git add . && git commit -qm one && echo mine >> d/a && echo b > .gitignore && echo new > b",
		"no git": mixedFiles,
	} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			pick := func(from []string) string { return from[random.IntN(len(from))] }
			r := newRig(t, setUp)
			before, staged := files(r.dir), r.sh("git ls-files --stage")
			for range 40 {
				var ran []string
				for range 1 + random.IntN(4) {
					var parts []string
					for range 1 + random.IntN(3) {
						parts = append(parts, strings.NewReplacer("X", pick(names), "Y", pick(names)).Replace(pick(scripts)))
					}
					ran = append(ran, strings.Join(parts, "; "))
					r.run(ran[len(ran)-1])
					if random.IntN(5) == 0 {
						r.restart()
					}
				}
				after, stagedAfter := files(r.dir), r.sh("git ls-files --stage")
				check := func(what string, report Report, want map[string]string, wantStaged string) {
					if got := files(r.dir); left(report) != "" || !maps.Equal(got, want) || r.sh("git ls-files --stage") != wantStaged {
						t.Fatalf("%s of %q left %q and\n%v, want\n%v", what, ran, left(report), got, want)
					}
				}
				check("the undo", r.undo(), before, staged)
				if random.IntN(2) == 0 {
					check("the redo", r.redo(), after, stagedAfter)
					check("the second undo", r.undo(), before, staged)
				}
			}
		})
	}
}

func TestWhatComesBack(t *testing.T) {
	const setUp = `git init -q && printf 'data/\nbin/\nbuild/\nnode_modules/\n*.key\n' > .gitignore && mkdir data bin node_modules src && echo d > data/d &&
		echo s > bin/deploy && echo m > node_modules/m && echo k > a.key && echo a > a && echo c > src/c && git add . && git commit -qm one`
	for _, c := range []struct {
		name, before, script, user string
		left, earlier              string
		check, want                string
	}{
		{name: "ignored data", script: "git clean -fdx", check: "cat data/d bin/deploy a.key; ls", want: "d\ns\nk\na\na.key\nbin\ndata\nsrc\n"},
		{name: "a renamed folder", script: "mv src lib", check: "ls -d src lib 2>/dev/null", want: "src\n"},
		{name: "the whole project", script: `rm -rf "$PWD"`, check: "cat a data/d; git log --format=%s; git status -s", want: "a\nd\none\n"},
		{name: "a change since", script: "echo x > a", user: "echo mine > a", left: "a: it has been changed since", earlier: "a\n", check: "cat a", want: "mine\n"},
		{name: "a folder in use", script: "mkdir n && touch n/a", user: "touch n/b", check: "ls n", want: "b\n"},
		{name: "a folder that has gone", script: "mv src/c b", user: "rmdir src", check: "cat src/c", want: "c\n"},
		{name: "other letter case", script: "mv a A", check: "ls | grep -ix a", want: "a\n"},
		{
			name: "a move whose way back is taken", script: "mv a b", user: "echo mine > a", earlier: "a\n",
			left: "a: it has been changed since\nb: " + errOnlyCopy.Error(), check: "cat a b", want: "mine\na\n",
		},
		{name: "a link in a file's place", script: "ln -f a src/c", check: "cat a src/c", want: "a\nc\n"},
		{name: "a write through a link", before: "ln a twin", script: "echo x >> a", check: "echo y >> a; cat twin", want: "a\ny\n"},
		{name: "a folder that may not be entered", script: "chmod 644 .", check: "ls -ld . | cut -c1-10", want: "drwxr-xr-x\n"},
		{name: "data that a cache replaces", script: "rm data/d; touch data/CACHEDIR.TAG", check: "cat data/d", want: "d\n"},
		{
			name: "a large build", before: "mkdir build && cd build && seq 600 | xargs touch", script: "rm -r build",
			left: "build: belay took it for a build product, or it had too many files, so there is no copy",
		},
		{name: "a build that grows large", before: "mkdir build", script: "cd build && seq 600 | xargs touch", check: "ls build | wc -l | tr -d ' '", want: "600\n"},
		{name: "a new repository", script: "git clone -q . sub", check: "cat sub/a; git -C sub status -s", want: "a\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, setUp)
			r.sh(c.before)
			r.run(c.script)
			r.sh(c.user)
			report := r.undo()
			if got := r.sh(c.check); left(report) != c.left || kept(report.Earlier) != c.earlier || got != c.want {
				t.Errorf("left %q, kept %q, and then %q", left(report), kept(report.Earlier), got)
			}
		})
	}
}

func TestASaveDuringACommandIsKept(t *testing.T) {
	r := newRig(t, "echo old > a")
	end := r.begin("make")
	r.sh("echo essay > b; echo saved > a")
	end()
	r.run("echo later > a")
	report := r.undo()
	if got := r.sh("cat a; ls"); got != "old\na\n" || kept(report.Replaced) != "essay\nlater\n" || kept(report.Earlier) != "saved\n" {
		t.Errorf("the project has %q, and the copies %q and %q", got, kept(report.Replaced), kept(report.Earlier))
	}
	r.sh("echo since > a")
	if report, got := r.redo(), r.sh("cat a b"); got != "since\nessay\n" || left(report) != "a: it has been changed since" {
		t.Errorf("after the redo the project has %q, and it left %q", got, left(report))
	}
}

func TestAFileOfAnySizeIsKept(t *testing.T) {
	r := newRig(t, "true")
	r.run("dd if=/dev/null of=huge bs=1 seek=3000000000") // too large for the store
	report := r.undo()
	if info, err := os.Stat(filepath.Join(report.Replaced, "huge")); err != nil || info.Size() != 3e9 || r.sh("ls") != "" {
		t.Errorf("the copy is %v, %v, and the project has %q", info, err, r.sh("ls"))
	}
}

func TestOnlyTheSessionsOwnChangesGoBack(t *testing.T) {
	r := newRig(t, "git init -q && mkdir sub && echo a > a && echo b > sub/b && echo c > sub/c")
	other := r.open(r.opts.State, "two", filepath.Join(r.dir, "sub"))
	end := r.begin("echo mine > a; make")
	other.edit("new/edited", "edited\n")
	other.run("echo named > b", "sh -c 'echo unnamed > $0' c")
	end()
	r.undo()
	if got := r.sh("cat a sub/new/edited sub/b sub/c"); got != "a\nedited\nnamed\nunnamed\n" {
		t.Errorf("the first undo leaves %q", got)
	}
	other.undo()
	if got := r.sh("cat sub/b; ls sub"); got != "b\nb\nc\n" {
		t.Errorf("the second undo leaves %q", got)
	}
}

func TestWhatIsOutsideTheFoldersStays(t *testing.T) {
	top := newRig(t, "git init -q && mkdir sub && echo a > a && echo b > sub/b && git add . && git commit -qm one && echo mine | tee a sub/b")
	r := top.open(top.opts.State, "two", filepath.Join(top.dir, "sub"))
	r.run("git reset --hard")
	report := r.undo()
	if got := r.sh("cat ../a b"); got != "a\nmine\n" || kept(report.Earlier) != "mine\n" || !strings.HasSuffix(left(report), errOutside.Error()) {
		t.Errorf("the project has %q, the copies %q, and it left %q", got, kept(report.Earlier), left(report))
	}
}

func TestAnEditDuringTheSessionsOwnCommand(t *testing.T) {
	r := newRig(t, "echo 0 > a")
	end := r.begin("echo 1 > a")
	r.edit("a", "2\n")
	r.sh("echo 3 > a")
	end()
	if report, got := r.undo(), r.sh("cat a"); got != "0\n" || left(report) != "" {
		t.Errorf("a holds %q, and it left %q", got, left(report))
	}
}

func TestAnUndoThatWasCutOffIsFinished(t *testing.T) {
	r := newRig(t, "echo a > a; echo b > b")
	r.run("echo 1 > a; echo 2 > b; echo 3 > c")
	ctx, cancel := context.WithCancel(t.Context())
	request := Request{Changes: r.events, Copies: "one/1", Kept: func(string) error { cancel(); return nil }}
	if _, err := r.Undoer.Undo(ctx, request); !errors.Is(err, context.Canceled) {
		t.Fatalf("the first undo gives %v", err)
	}
	r.sh("echo a > a") // as if it had come so far
	r.restart()
	_, err := r.Undoer.Undo(t.Context(), request)
	r.must(err)
	if got := r.sh("cat *"); got != "a\nb\n" {
		t.Errorf("after the undo the files hold %q", got)
	}
	request.Kept = func(string) error { return nil }
	r.undone = request
	if left(r.redo()) != "" || r.sh("cat *") != "1\n2\n3\n" {
		t.Errorf("after the redo the files hold %q", r.sh("cat *"))
	}
}

func TestACheckpointThatCannotBeUnderstoodTouchesNothing(t *testing.T) {
	for change, isNewer := range map[string]bool{`s/"version":2/"version":3/`: true, `s/"before"/"was"/`: false} {
		r := newRig(t, "echo a > a")
		r.run("echo 1 > a")
		r.sh("cd " + r.opts.State + "/checkpoints/one/changes && sed -i.old '" + change + "' *.json")
		report, err := r.Undoer.Undo(t.Context(), Request{Changes: r.events, Copies: "one/1"})
		if errors.Is(err, fault.ErrNewer) != isNewer || !isNewer && len(report.Lost) != 1 || r.sh("cat a") != "1\n" {
			t.Errorf("%s: got %v and %v, and a holds %q", change, report.Lost, err, r.sh("cat a"))
		}
	}
}

func TestWhereCommandsCannotBeGuarded(t *testing.T) {
	writes := permission.ParseScript("make")
	for name, c := range map[string]struct{ setUp, want string }{
		"a small project": {"echo a > a", ""},
		"a large file":    {"dd if=/dev/null of=huge bs=1 seek=3000000000", `no room for a copy of "huge"`},
		"in a cache":      {"mkdir c && touch c/CACHEDIR.TAG && dd if=/dev/null of=c/huge bs=1 seek=3000000000", ""},
		"the home folder": {"true", "home folder"},
	} {
		r := newRig(t, c.setUp)
		if name == "the home folder" {
			t.Setenv("HOME", r.dir)
		}
		unprotected := r.Commands.CheckUndoable(t.Context(), writes)
		if (unprotected == nil) != (c.want == "") || unprotected != nil && !strings.Contains(unprotected.Error(), c.want) {
			t.Errorf("%s: the unprotected is %v", name, unprotected)
		}
		end, err := r.Commands.Begin(t.Context(), Command{Script: writes, Run: filepath.Join(r.opts.State, "run"), Unasked: true})
		if (err == nil) != (unprotected == nil) {
			t.Errorf("%s: a command that no one has allowed gives %v", name, err)
		} else if err == nil {
			end()
		}
	}
}

func TestAnEditWithoutTheEditorOutlivesItsOlderBuffer(t *testing.T) {
	for buffer, want := range map[string]struct {
		text     string
		conflict bool
	}{
		"one\ntwo\n":             {"ONE\ntwo\n", false},
		"one\ntwo\ntyped\n":      {"ONE\ntwo\n", true},
		"ONE\ntwo\ntyped\n":      {"ONE\ntwo\ntyped\n", false},
		"ONE\r\ntwo\r\n":         {"ONE\ntwo\n", false},
		"one\nONE\ntwo\ntyped\n": {"ONE\ntwo\n", true},
	} {
		for _, byCommand := range []bool{false, true} {
			r := newRig(t, `printf 'one\ntwo\n' > a`)
			if byCommand {
				r.run(`printf 'ONE\ntwo\n' > a`)
			} else {
				r.edit("a", "ONE\ntwo\n")
			}
			later := r.open(r.opts.State, "two", r.dir)
			later.opts.Editor = func() Editor {
				return Editor{Read: func(context.Context, string) (string, error) { return buffer, nil }}
			}
			later.restart()
			doc, err := later.Documents.Load(t.Context(), Locate([]string{r.dir}, filepath.Join(r.dir, "a")))
			if err != nil || doc.Text != want.text || doc.Conflict != want.conflict {
				t.Errorf("the buffer %q gives %q, conflict %v, %v", buffer, doc.Text, doc.Conflict, err)
			}
		}
	}
}

func TestARedoNamesItsCopiesBeforeItReplacesAFile(t *testing.T) {
	r := newRig(t, "echo mine > a")
	r.run("echo theirs > a")
	r.undo()
	var inProject, inCopies string
	r.undone.Kept = func(folder string) error {
		inProject, inCopies = r.sh("cat a"), r.sh("cat "+folder+"/a")
		return nil
	}
	r.redo()
	if inProject != "mine\n" || inCopies != "mine\n" {
		t.Errorf("when the copies were named, the project had %q and they had %q", inProject, inCopies)
	}
}
