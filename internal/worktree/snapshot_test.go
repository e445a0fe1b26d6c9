package worktree

import (
	"path/filepath"
	"strings"
	"testing"
)

func wantOutput(t *testing.T, dir, script, want string) {
	t.Helper()
	if got := sh(t, dir, script); got != want {
		t.Errorf("%s prints %q, want %q", script, got, want)
	}
}

func wantIn(t *testing.T, report, want string) {
	t.Helper()
	if !strings.Contains(report, want) {
		t.Errorf("the report lacks %q:\n%s", want, report)
	}
}

var hiding = map[string]string{
	"assume-unchanged": "git update-index --assume-unchanged a d/b",
	"skip-worktree":    "git update-index --skip-worktree a d/b",
	"both":             "git update-index --assume-unchanged a d/b; git update-index --skip-worktree a d/b",
	"ignoreStat":       "git config core.ignoreStat true; git read-tree --empty; git add .",
	"split index":      "git config core.splitIndex true; git update-index --assume-unchanged a d/b",
}

func TestTheParentsHiddenEditsAreCopied(t *testing.T) {
	for name, hide := range hiding {
		t.Run(name, func(t *testing.T) {
			tree := opened(t, hide+`; echo x > a; rm d/b; test -z "$(git status --short)"; cp .git/index .git/before`)
			wantOutput(t, tree.Root, "test ! -e d/b; cat a", "x")
			sh(t, tree.Origin, "cmp .git/index .git/before")
		})
	}
}

func TestTheSubagentsHiddenEditsAreCommitted(t *testing.T) {
	for name, hide := range hiding {
		t.Run(name, func(t *testing.T) {
			tree := opened(t, "")
			sh(t, tree.Root, hide+`; echo x > a; rm d/b; test -z "$(git status --short)"`)
			wantIn(t, finish(t, tree), "Files changed (2):\nM a\nD d/b\n")
		})
	}
}

func TestAHiddenEditWithTheOldSizeAndTimeIsCommitted(t *testing.T) {
	tree := opened(t, "")
	// git compares times in seconds, and trusts them once its index is newer.
	sh(t, tree.Root, `write() { echo $1 > a; touch -t 200101010000 a; }
		until began=$(date +%s); write a; git add a; git update-index --assume-unchanged a; write x; test $(date +%s) = $began
		do git update-index --no-assume-unchanged a; done`)
	wantIn(t, finish(t, tree), "Files changed (1):\nM a\n")
}

func TestWhatASparseCheckoutLacksIsNotDeleted(t *testing.T) {
	tree := opened(t, "mkdir e; touch e/c; git add e; git commit -qm second; git sparse-checkout set --sparse-index e; git update-index --assume-unchanged a")
	if tree.Uncommitted {
		t.Error("the parent's files were taken for changed")
	}
	sh(t, tree.Root, "echo x > a")
	wantIn(t, finish(t, tree), "Files changed (1):\nM a\n")
}

func TestIgnoredResultsKeepTheFolder(t *testing.T) {
	tree := opened(t, "printf 'out/\\nnode_modules/\\n' >> .gitignore")
	sh(t, tree.Root, "mkdir -p out/deep node_modules; touch out/deep/scores.csv run.log node_modules/index.js")
	if got := finish(t, tree); !strings.HasSuffix(got, ":\nout/\nrun.log\n") {
		t.Errorf("the report is %q", got)
	}
	sh(t, tree.Root, "test -f out/deep/scores.csv")
}

func TestDependenciesAndCachesGoWithTheFolder(t *testing.T) {
	tree := opened(t, "printf 'build/\\nnode_modules/\\n__pycache__/\\nempty/\\n' >> .gitignore")
	sh(t, tree.Root, `mkdir -p build node_modules d/__pycache__ empty env/bin; echo '*' > env/.gitignore
		touch build/a.o node_modules/index.js d/__pycache__/b.pyc env/pyvenv.cfg env/bin/python`)
	wantIn(t, finish(t, tree), "changed no file")
	wantOutput(t, filepath.Dir(tree.Root), "ls", "")
}

// encrypted commits keys.yml through a filter that is set in one of git's files.
func encrypted(scope string) string {
	return "git config " + scope + " filter.crypt.clean base64; git config " + scope + ` filter.crypt.smudge 'base64 -d'
		echo '*.yml filter=crypt' > .gitattributes; echo secret-0 > keys.yml; git add .; git commit -qm keys; `
}

func TestPlainTextOfAFilteredFileIsNeverStored(t *testing.T) {
	for name, c := range map[string]struct{ parent, subagent string }{
		"the repository's filter": {parent: encrypted("--local")},
		"a filter that fails":     {parent: encrypted("--global") + "git config --global filter.crypt.clean no-such-program;"},
		"a filter that is unset":  {parent: encrypted("--global") + "git config --global --remove-section filter.crypt;"},
		"attributes emptied":      {parent: encrypted("--local"), subagent: ": > .gitattributes;"},
		"attributes ignored":      {parent: encrypted("--local") + "git rm -q --cached .gitattributes; git commit -qm gone; echo .gitattributes >> .gitignore;"},
	} {
		t.Run(name, func(t *testing.T) {
			tree := opened(t, c.parent+"echo secret-1 > keys.yml; echo secret-2 > new.yml; echo x > a")
			sh(t, tree.Root, c.subagent+"echo secret-3 > keys.yml; echo secret-4 > own.yml; echo y > a")
			report := finish(t, tree)
			wantIn(t, report, "M a\n")
			wantIn(t, report, "their git filter:\nkeys.yml\nnew.yml\n")
			wantIn(t, report, "could not run:\nkeys.yml\nown.yml")
			wantOutput(t, tree.Root, "cat own.yml; git cat-file --batch-all-objects --batch | grep -a secret- || true", "secret-4")
		})
	}
}

func TestTheUsersOwnFilterRuns(t *testing.T) {
	tree := opened(t, encrypted("--global")+"echo secret-1 > keys.yml")
	wantOutput(t, tree.Root, "cat keys.yml; echo secret-2 > keys.yml", "secret-1")
	wantIn(t, finish(t, tree), "M keys.yml\n")
	wantOutput(t, tree.Origin, "git cat-file blob belay/job:keys.yml | base64 -d", "secret-2")
}

func TestLinksForIgnoredFoldersStayOffTheBranch(t *testing.T) {
	const project = `printf 'node_modules/\ndata/*\n!data/.keep\n' >> .gitignore; echo cache/ > d/.gitignore
		mkdir node_modules data env; echo '*' > env/.gitignore; touch node_modules/dep data/.keep data/set; git add .; git commit -qm second`
	for name, c := range map[string]struct{ script, link string }{
		"by its name":               {`ln -s "$parent/node_modules" .`, "node_modules"},
		"that the parent lacks":     {`ln -s /nowhere d/cache`, "d/cache"},
		"by another name":           {`ln -s "$parent/node_modules" deps`, "deps"},
		"that ignores itself":       {`ln -s /nowhere env`, "env"},
		"with a tracked file":       {`rm -r data; ln -s "$parent/data" .`, "data"},
		"committed by the subagent": {`ln -s "$parent/node_modules" .; git add -A; git commit -qm all`, "node_modules"},
	} {
		t.Run(name, func(t *testing.T) {
			tree := opened(t, project)
			sh(t, tree.Root, "parent='"+tree.Origin+"'; ln -s d wanted; "+c.script)
			report := finish(t, tree)
			wantIn(t, report, "Files changed (1):\nA wanted\n")
			wantIn(t, report, "does not have them:\n"+c.link+" -> ")
			sh(t, tree.Origin, "git merge -q belay/job; test -f node_modules/dep; test -f data/set; test ! -e '"+tree.Root+"'")
		})
	}
}

func TestTheParentsLinkForAnIgnoredFolderIsNotCommitted(t *testing.T) {
	tree := opened(t, "echo data/ >> .git/info/exclude; ln -s /nowhere data")
	if tree.Uncommitted {
		t.Error("the link was committed")
	}
}
