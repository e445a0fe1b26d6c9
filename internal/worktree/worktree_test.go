package worktree

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func isEnv(path string) bool { return filepath.Base(path) == ".env" }

func anyFile(string) bool { return true }

// opened returns the worktree of a project with one commit, in which script has run since.
func opened(t *testing.T, script string) Tree {
	t.Helper()
	for _, program := range []string{"git", "sh"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(t.TempDir(), "gitconfig"))
	dir := t.TempDir()
	sh(t, dir, `git init -q; git config user.name T; git config user.email t@example.invalid
		mkdir d; echo a > a; echo b > d/b; echo '*.log' > .gitignore; git add .; git commit -qm first; `+script)
	tree, err := Prepare(t.Context(), dir, t.TempDir(), "job", isEnv)
	must(t, err)
	must(t, tree.Open(t.Context(), anyFile))
	return tree
}

func finish(t *testing.T, tree Tree, edited ...string) string {
	t.Helper()
	outcome, err := tree.Finish(t.Context(), Work{Subject: "work", Edited: edited, Private: isEnv})
	must(t, err)
	return outcome.String() + "\n"
}

func TestFilesThatChangedTheirKindAreCopied(t *testing.T) {
	tree := opened(t, `rm -r a d; mkdir a; echo x > a/x; ln -s a d; echo y > ./-y; chmod +x ./-y; git init -q inner`)
	if got := sh(t, tree.Root, `test -x ./-y; test -L d; test ! -e inner; cat d/x`); got != "x" {
		t.Errorf("d/x holds %q", got)
	}
}

func TestAHalfEmptyFolderIsNoWork(t *testing.T) {
	tree := opened(t, "")
	crash := func() { sh(t, tree.Root, "touch ../job.partial; rm a") }
	crash()
	must(t, tree.Open(t.Context(), anyFile))
	sh(t, tree.Root, "test -f a; echo new > new; git add new; git commit -qm new")
	crash()
	for range 2 {
		if got := finish(t, tree); !strings.Contains(got, "Files changed (1):\nA new\n") {
			t.Errorf("the report is %q", got)
		}
	}
}

func TestWorkThatCannotBeCommittedKeepsTheFolder(t *testing.T) {
	tree := opened(t, "")
	sh(t, tree.Root, "mkdir node_modules; touch .env node_modules/patched.log node_modules/other.log")
	if got := finish(t, tree, filepath.Join(tree.Root, "node_modules/patched.log")); !strings.HasSuffix(got, ":\n.env\nnode_modules/patched.log\n") {
		t.Errorf("the report is %q", got)
	}
	sh(t, tree.Root, `test -f .env; test -z "$(git log --all --oneline -- .env)"`)
}

func TestWorkInASubmoduleKeepsTheFolder(t *testing.T) {
	tree := opened(t, `for name in used unused; do mkdir $name; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),$name; done; git commit -qm second`)
	sh(t, tree.Root, `touch used/new; git init -q inner; git -C inner -c user.name=T -c user.email=t@example.invalid commit -q --allow-empty -m work
		git add inner; git commit -qm inner`)
	if got := finish(t, tree); !strings.HasSuffix(got, ":\ninner/\nused/\n") {
		t.Errorf("the report is %q", got)
	}
	sh(t, tree.Root, "test -f used/new; test -d inner/.git")
}

func TestCommitsSurviveLeavingTheBranch(t *testing.T) {
	tree := opened(t, "")
	sh(t, tree.Root, "touch early; git add early; git commit -qm early; git checkout -q --detach HEAD~; touch late")
	finish(t, tree)
	if got := sh(t, tree.Origin, "git log -m --name-only belay/job"); !strings.Contains(got, "early") || !strings.Contains(got, "late") {
		t.Errorf("the branch holds %s", got)
	}
}

func TestAFolderThatIsNoLongerTheWorktreeStays(t *testing.T) {
	tree := opened(t, "")
	sh(t, tree.Root, "rm .git; git init -q; touch new")
	if _, err := tree.Finish(t.Context(), Work{Subject: "work", Private: isEnv}); err == nil {
		t.Error("it was committed to another repository")
	}
	sh(t, tree.Root, "test -f new")
}
