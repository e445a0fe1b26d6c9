//go:build unix

package undo

import (
	"regexp"
	"strings"
	"testing"
)

// richRepository has two branches, a tag, two stash entries, and work that is staged and not.
const richRepository = `for f in a b c d; do echo $f > $f; done && git add . && git commit -qm one && git tag v1 &&
	git switch -qc side && echo theirs > a && echo new > new && git add . && git commit -qm theirs && git switch -q main &&
	echo two > c && git commit -qam two && echo first > d && git stash -q && echo second > d && git stash -q &&
	echo staged > b && git add b && echo mine > b && echo untracked > u`

// state is all that a user would notice of a repository.
const state = `git fsck --no-dangling --no-progress; git status -sb; git for-each-ref refs/heads refs/tags; git stash list --format=%H | sort;
	git rev-parse -q --verify MERGE_HEAD; git ls-files --stage; git config --local --list; grep -r '' --exclude-dir=.git . | sort`

func TestWhatACommandHasDestroyedInGitComesBack(t *testing.T) {
	for _, init := range []string{"git init -q", "git init -q --object-format=sha256"} {
		for _, script := range []string{
			"rm -rf .git", "rm -rf .git *", "rm -rf .git/objects", "rm .git/index", "rm -rf .git/refs", "mv .git ..",
			"rm -rf .git && git init -q && git add . && git commit -qm anew",
			"find . -type f | xargs sed -i.x 's/[a-e]/z/g'; find . -name '*.x' | xargs rm -f",
			"git reset --hard && git clean -fd", "git branch -D side; git tag -d v1; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now",
			"git branch -f side main", "git stash drop", "git mv c moved; git rm -f d", "git reset -q --hard; git merge --no-commit side",
			"git remote add origin nowhere",
		} {
			if strings.Contains(init, "sha256") && script != "rm -rf .git *" {
				continue
			}
			t.Run(script, func(t *testing.T) {
				r := newRig(t, init+" && "+richRepository)
				before := r.sh(state)
				r.run(script)
				if report, after := r.undo(), r.sh(state); after != before || left(report) != "" {
					t.Errorf("left %q, and\n%s\nwant\n%s", left(report), after, before)
				}
			})
		}
	}
}

func TestTheHistoryOfALinkedWorktreeComesBack(t *testing.T) {
	main := newRig(t, "git init -q && "+richRepository+" && git worktree add -q ../linked")
	r := main.open(main.opts.State, "two", strings.TrimSuffix(main.dir, "project")+"linked")
	before := r.sh(state)
	r.run("git branch -D side", "rm -rf ../project/.git/objects")
	r.undo()
	if r.sh(state) != before {
		t.Errorf("got\n%s\nwant\n%s", r.sh(state), before)
	}
}

var wayBack = regexp.MustCompile(`To go back: (.*)`)

func TestFilesThatMovedWithHeadStay(t *testing.T) {
	const texts = "git branch --show-current; git log -1 --format=%s; cat a b c d u"
	for _, c := range []struct {
		name, before string
		scripts      []string
		// undone is what texts gives after the undo, and back once the advice has been followed.
		undone, back string
	}{
		{"a pull", "git reset -q", []string{"git pull -q --no-rebase --no-edit . side", "echo later > a; echo later > d"}, "main Merge branch 'side' theirs mine two d untracked", ""},
		{"a switch", "", []string{"git switch -q side"}, "side theirs theirs mine c d untracked", ""},
		{"a commit of the user's work", "", []string{"echo x > a", "git add -A && git commit -qm all"}, "main all x mine two d untracked", ""},
		{"a hard reset", "", []string{"git reset -q --hard HEAD~1"}, "main one a mine c d untracked", ""},
		{"a hard reset of a file that moves", "echo edited > c", []string{"git reset -q --hard HEAD~1"}, "main one a mine edited d untracked", "main two a mine edited d untracked"},
		{"a mixed reset", "", []string{"git reset -q HEAD~1"}, "main one a mine two d untracked", ""},
		{"a pop", "", []string{"git stash pop -q"}, "main two a mine two second untracked", ""},
		{"a push", "", []string{"git stash -q"}, "main two a b two d untracked", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, "git init -q && "+richRepository)
			r.sh(c.before)
			show := func() string { return strings.Join(strings.Fields(r.sh(texts)), " ") }
			if c.back == "" {
				c.back = show()
			}
			r.run(c.scripts...)
			report := r.undo()
			told := strings.Join(report.Remains, "\n")
			if got := show(); got != c.undone || !wayBack.MatchString(told) {
				t.Fatalf("after the undo: %s, and it says:\n%s", got, told)
			}
			if out, err := r.try(wayBack.FindStringSubmatch(told)[1]); err != nil || show() != c.back {
				t.Errorf("after the advice: %s, %v: %s\n%s", show(), err, out, told)
			}
		})
	}
}

func TestTheWayBackFromARebaseThatIsUnderWay(t *testing.T) {
	r := newRig(t, "git init -q && "+richRepository+" && echo ours > a && git commit -qam ours")
	r.run("git rebase side")
	if told := strings.Join(r.undo().Remains, "\n"); !strings.Contains(told, "To go back: git rebase --abort") {
		t.Error(told)
	}
}

// The file is in the stash entry, and stays because it has moved with HEAD. That is no pop.
func TestAnExpiredStashEntryIsNotTakenForApplied(t *testing.T) {
	const expire, commit = "git reflog expire --expire=now --all", "echo other > a && git commit -qam two"
	for _, scripts := range [][]string{{expire, commit}, {expire + " && " + commit}} {
		r := newRig(t, "git init -q && echo a > a && git add . && git commit -qm one && echo mine > a && git stash -q")
		entry := r.sh("git rev-parse stash")
		r.run(scripts...)
		r.sh("echo later > a && git stash -q") // it takes the place of the first
		told := strings.Join(r.undo().Remains, "\n")
		if stash := r.sh("git stash list --format=%H"); !strings.Contains(stash, entry) || strings.Contains(told, "was applied") {
			t.Errorf("after %q the stash has %q, and the report says:\n%s", scripts, stash, told)
		}
	}
}

func TestNoAdviceDropsALaterCommit(t *testing.T) {
	r := newRig(t, "git init -q && "+richRepository)
	r.run("git commit -qm theirs")
	r.sh("git commit -qam mine")
	if told := strings.Join(r.undo().Remains, "\n"); strings.Contains(told, "reset") || !strings.Contains(told, "git log") {
		t.Error(told)
	}
}

func TestAnOldHistoryIsKeptBesideANewOne(t *testing.T) {
	r := newRig(t, "git init -q && "+richRepository)
	r.run("rm -rf .git")
	r.sh("git init -q && git add . && git commit -qm anew")
	r.undo()
	if got := r.sh("git gc -q --prune=now; git log -1 --format=%s; git log --all --format=%s | grep -cxE 'one|two|theirs'; git stash list | wc -l | tr -d ' '"); got != "anew\n3\n2\n" {
		t.Error(got)
	}
}
