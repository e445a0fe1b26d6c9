package worktree

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

// withList commits a file with the lines 1 to 20.
const withList = "seq 20 > list; git add .; git commit -qm list; "

// saved returns a worktree whose branch has what script has done in it.
func saved(t *testing.T, project, script string) Tree {
	t.Helper()
	tree := opened(t, project)
	work(t, tree, script)
	return tree
}

func work(t *testing.T, tree Tree, script string) {
	t.Helper()
	sh(t, tree.Root, edit+script)
	_, err := tree.Save(t.Context(), Work{Subject: "work", Private: isEnv})
	must(t, err)
}

// edit defines "edit FILE N TEXT", which replaces a line.
const edit = `edit() { sed "$2s/[^$(printf '\r')]*/$3/" "$1" > "$1.new"; cat "$1.new" > "$1"; rm "$1.new"; }; `

func mergeTree(t *testing.T, tree Tree) string {
	t.Helper()
	merged, err := Merge(t.Context(), tree.Origin, tree.Branch)
	must(t, err)
	return merged.String() + "\n"
}

// gitState prints what a merge must leave alone, and allFiles what a conflict must.
const (
	gitState = "cksum .git/index; git rev-parse HEAD; git stash list; git count-objects"
	allFiles = "find . -name .git -prune -o -type f -exec cksum {} + -o -print | sort"
)

func TestMergeKeepsBothSides(t *testing.T) {
	for name, c := range map[string]struct{ project, branch, user, check, want string }{
		"uncommitted, staged and stashed": {
			project: "echo s > a; git stash -q; echo before > draft", branch: "edit list 2 theirs; echo new > new",
			user:  "edit list 10 staged; git add list; edit list 18 ours; echo after > draft",
			check: "grep '[a-z]' list; cat new draft", want: "theirs\nstaged\nours\nnew\nafter",
		},
		"the user is on another branch": {
			project: "git branch other; touch later; git add .; git commit -qm later", branch: "echo x > a", user: "git checkout -q other",
			check: "test ! -e later; cat a", want: "x",
		},
		"modes": {
			project: "chmod +x a; git commit -qam x", branch: "chmod +x list; chmod -x a; touch run; chmod +x run", user: "edit list 1 ours; chmod 640 list",
			check: "test ! -x a; test -x run; head -1 list; ls -l list | cut -c1-10", want: "ours\n-rwxr-x---",
		},
		"a disk without modes": {
			project: "git config core.fileMode false", branch: "rm a", user: "chmod +x a", check: "test ! -e a",
		},
		"links": {
			project: "ln -s a link", branch: "rm link a; ln -s list link; ln -s /nowhere a", check: "readlink link; readlink a", want: "list\n/nowhere",
		},
		"a link out of the project becomes a file": {
			project: "echo outside > ../outside; ln -s $PWD/../outside link", branch: "rm link; echo x > link", check: "cat link ../outside", want: "x\noutside",
		},
		"emptied folders": {
			project: "mkdir -p e/f; echo g > e/f/g", branch: "rm -r e d", user: "touch d/own", check: "test ! -e e; ls d", want: "own",
		},
		"a file and a folder swap": {branch: "rm -r a d; mkdir a; echo x > a/x; echo y > d", check: "cat a/x d", want: "x\ny"},
		"the branch renames": {
			branch: "mv list d/moved; edit d/moved 2 theirs", user: "edit list 18 ours", check: "test ! -e list; grep '[a-z]' d/moved", want: "theirs\nours",
		},
		"the user renames": {
			branch: "edit list 2 theirs", user: "git mv list moved; edit moved 18 ours", check: "test ! -e list; grep '[a-z]' moved", want: "theirs\nours",
		},
		"odd names": {
			project: `seq 9 > ./-n; seq 9 > ':(x)*'`, branch: `edit ./-n 1 x; edit './:(x)*' 1 x; echo y > "$(printf 'a\n\t"é')"`, user: `edit ./-n 9 z; edit './:(x)*' 9 z`,
			check: `cat ./-n './:(x)*' a?* | grep '[a-z]'`, want: "x\nz\nx\nz\ny",
		},
		"autocrlf": {
			project: "git config core.autocrlf true; git config core.safecrlf true; rm list; git checkout -q list", branch: `edit list 2 theirs; printf 'n\r\n' > new`, user: "edit list 18 ours",
			check: `cat list new | tr '\r' R | grep -c 'R$'; grep -c '[a-z]' list`, want: "21\n2",
		},
		"CRLF that git stores": {
			project: `seq 9 | sed "s/$/$(printf '\r')/" > dos; git add dos; git commit -qm dos; echo '* text=auto' > .gitattributes`, branch: "edit dos 1 theirs", user: "edit dos 9 ours",
			check: `tr '\r' R < dos | grep '[a-z]'`, want: "theirsR\noursR",
		},
		"attributes that come with the branch": {
			project: "git config --global filter.crypt.clean base64; git config --global filter.crypt.smudge 'base64 -d'",
			branch:  "echo '*.yml filter=crypt' > d/.gitattributes; echo plain > d/k.yml", check: "cat d/k.yml", want: "plain",
		},
		"the user's filter": {
			project: encrypted("--global") + "seq 20 > keys.yml", branch: "edit keys.yml 2 theirs", user: "edit keys.yml 18 ours", check: "grep '[a-z]' keys.yml", want: "theirs\nours",
		},
		"a filter that only cleans": {
			project: "git config --global filter.up.clean 'tr a-z A-Z'; echo 'new filter=up' > .gitattributes", branch: "echo x > new", check: "cat new", want: "X",
		},
		"a merge driver does not run": {
			project: "git config merge.own.driver 'touch ran'; echo 'list merge=own' > .gitattributes", branch: "edit list 2 theirs", user: "edit list 18 ours",
			check: "test ! -e ran; grep -c '[a-z]' list", want: "2",
		},
		"merge=union": {
			project: "echo 'a merge=union' > .gitattributes", branch: "echo theirs >> a", user: "echo ours >> a", check: "cat a", want: "a\nours\ntheirs",
		},
		"a branch of the last release": {
			project: "echo before > draft", branch: "echo x > a", user: "git update-ref -d refs/belay/base/belay/job; rm draft", check: "test ! -e draft; cat a", want: "x",
		},
		"one without uncommitted files": {branch: "echo x > a", user: "git update-ref -d refs/belay/base/belay/job", check: "cat a", want: "x"},
		"a rebased branch": {
			branch: `o=$(git rev-parse --git-common-dir)/..; (cd $o; edit list 9 one; git commit -qam one); git rebase -q $(git -C $o rev-parse HEAD); echo x > a`,
			user:   "edit list 9 two", check: "cat a; grep '[a-z]' list", want: "x\ntwo",
		},
	} {
		t.Run(name, func(t *testing.T) {
			tree := saved(t, withList+c.project, c.branch)
			sh(t, tree.Origin, edit+c.user)
			before := sh(t, tree.Origin, gitState)
			wantIn(t, mergeTree(t, tree), "Merged belay/job")
			wantOutput(t, tree.Origin, c.check, c.want)
			wantOutput(t, tree.Origin, gitState, before)
			files := sh(t, tree.Origin, allFiles)
			wantIn(t, mergeTree(t, tree), "nothing new")
			wantOutput(t, tree.Origin, allFiles, files)
		})
	}
}

func TestAConflictChangesNothingAndIsNamed(t *testing.T) {
	for name, c := range map[string]struct{ project, branch, user, want string }{
		"the same lines":       {branch: "edit list 2 x; echo x > a", user: "edit list 2 y; echo y > a", want: "a list"},
		"an untracked file":    {branch: "echo x > new", user: "echo y > new", want: "new"},
		"an ignored file":      {branch: "echo x > a.log; git add -f a.log; git commit -qm log", user: "echo y > a.log", want: "a.log"},
		"deleted on each side": {branch: "rm a; echo x > d/b", user: "echo y > a; rm d/b", want: "a d/b"},
		"renamed and deleted":  {branch: "mv list moved", user: "rm list", want: "list"},
		"a file for a folder":  {branch: "mkdir e; echo x > e/x; rm -r d; echo x > d", user: "touch e d/own.log", want: "d e/x"},
		"a link for a folder":  {branch: "echo x > d/new", user: "mv d ../out; ln -s ../out d", want: "d/new"},
		"another repository":   {branch: "mkdir e; echo x > e/x", user: "git init -q e", want: "e/x"},
		"binary":               {project: `printf '\0\n' >> list`, branch: "edit list 2 x", user: "edit list 18 y", want: "list"},
		"marked as binary":     {project: "echo 'list -merge' > .gitattributes", branch: "edit list 2 x", user: "edit list 18 y", want: "list"},
		"a link":               {branch: "rm a; ln -s list a", user: "echo y > a", want: "a"},
		"a pipe":               {branch: "echo x > new", user: "mkfifo new", want: "new"},
		"the repository's filter": {
			project: encrypted("--local"), branch: "echo x > keys.yml; echo x > new.yml; git add .; git commit -qm keys",
			user: "git config filter.crypt.smudge 'touch ran; base64 -d'", want: "keys.yml new.yml",
		},
		"a filter that fails": {project: encrypted("--global"), branch: "echo x > new.yml", user: "git config --global filter.crypt.smudge false", want: "new.yml"},
	} {
		t.Run(name, func(t *testing.T) {
			tree := saved(t, withList+c.project, c.branch+"; echo fine > fine")
			before := sh(t, tree.Origin, edit+c.user+"; cd ..; "+allFiles)
			_, err := Merge(t.Context(), tree.Origin, tree.Branch)
			conflict, ok := errors.AsType[*ConflictError](err)
			if !ok {
				t.Fatalf("the error is %v", err)
			}
			var named []string
			for _, c := range conflict.Conflicts {
				named = append(named, c.Path)
				wantIn(t, err.Error(), "\n"+c.Path+": ")
			}
			if got := strings.Join(named, " "); got != c.want {
				t.Errorf("want conflicts in %s, got %v", c.want, err)
			}
			wantOutput(t, tree.Origin, "cd ..; "+allFiles, before)
		})
	}
}

func TestMergeAgain(t *testing.T) {
	for name, c := range map[string]struct{ user, branch, want string }{
		"more work on the same line":      {branch: "edit list 2 second", want: "second\nnew"},
		"after a commit":                  {user: "git add .; git commit -qm took", branch: "edit list 2 second", want: "second\nnew"},
		"after an amend":                  {branch: "edit list 2 second; rm new; git commit -qa --amend -m again", want: "second"},
		"the branch takes its work back":  {branch: "edit list 2 2", want: "new"},
		"the user has reworded it":        {user: "edit list 2 ours", branch: "edit list 9 second", want: "ours\nsecond\nnew"},
		"thrown away":                     {user: "git checkout -q .; rm new", want: "first\nnew"},
		"thrown away, and more work":      {user: "git checkout -q .; edit list 18 ours", branch: "edit list 9 second", want: "first\nsecond\nours\nnew"},
		"a branch that is made once more": {branch: "remake", want: "first\nnew"},
	} {
		t.Run(name, func(t *testing.T) {
			tree := saved(t, withList, "edit list 2 first; echo new > new")
			mergeTree(t, tree)
			finish(t, tree)
			sh(t, tree.Origin, edit+c.user)
			if c.branch == "remake" {
				sh(t, tree.Origin, "git branch -D belay/job")
				c.branch = "echo x > a"
			}
			must(t, tree.Open(t.Context(), anyFile))
			work(t, tree, c.branch)
			report := mergeTree(t, tree)
			wantOutput(t, tree.Origin, "grep -hs '[a-z]' list new || true", c.want)
			if strings.Contains(report, "have them again") != strings.HasPrefix(name, "thrown") {
				t.Errorf("the report is %q", report)
			}
		})
	}
}

func TestAMergeThatWasCutOffFinishes(t *testing.T) {
	for done := range 4 {
		t.Run(fmt.Sprint(done, " steps"), func(t *testing.T) {
			tree := saved(t, withList, "mv list moved; edit moved 2 theirs; echo x > a")
			sh(t, tree.Origin, edit+"edit list 18 ours")
			repo, err := openRepo(t.Context(), tree.Origin)
			must(t, err)
			m, err := startMerge(t.Context(), repo, tree.Branch)
			must(t, err)
			_, steps, err := m.prepare(t.Context())
			must(t, err)
			must(t, m.writeRecord(mergeRecord{Pending: &pendingMerge{Tip: m.tip, Steps: steps}}))
			must(t, m.takeSteps(steps[:done]))
			m.close()
			wantIn(t, mergeTree(t, tree), "Files changed (3):\nM a\nD list\nA moved\n")
			wantOutput(t, tree.Origin, "test ! -e list; cat a; grep '[a-z]' moved; ls .git | grep scratch || true", "x\ntheirs\nours")
		})
	}
}

func TestMergesAtOnceKeepEachOthersChanges(t *testing.T) {
	trees := []Tree{saved(t, withList, "edit list 1 x")}
	for n := 5; n < 20; n += 4 {
		tree, err := Prepare(t.Context(), trees[0].Origin, t.TempDir(), fmt.Sprint("job", n), isEnv)
		must(t, err)
		must(t, tree.Open(t.Context(), anyFile))
		work(t, tree, fmt.Sprint("edit list ", n, " x"))
		trees = append(trees, tree)
	}
	var merging errgroup.Group
	for _, tree := range trees {
		merging.Go(func() error {
			_, err := Merge(t.Context(), tree.Origin, tree.Branch)
			return err
		})
	}
	must(t, merging.Wait())
	wantOutput(t, trees[0].Origin, "grep -c x list", "5")
}

func TestMergeRefusesWhatIsNoBranch(t *testing.T) {
	tree := saved(t, "", "echo x > a")
	for _, name := range []string{"", "belay", "belay/job~", "--all", "belay/*"} {
		if _, err := Merge(t.Context(), tree.Origin, name); !errors.Is(err, ErrNoBranch) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestMergeWritesNothingInTheGitFolder(t *testing.T) {
	tree := opened(t, "")
	sh(t, tree.Origin, `inner=$(printf '100644 blob %s\tstray\n' $(git rev-parse HEAD:a) | git mktree)
		all=$( (git ls-tree HEAD; printf '040000 tree %s\t.git\n' $inner) | git mktree)
		git update-ref refs/heads/odd $(git commit-tree -p HEAD -m odd $all)`)
	_, err := Merge(t.Context(), tree.Origin, "odd")
	wantIn(t, fmt.Sprint(err), ".git/stray: git allows no file there")
	sh(t, tree.Origin, "test ! -e .git/stray")
}

func TestMergeNamesTheSubmodulesThatItLeavesOut(t *testing.T) {
	tree := saved(t, "", "echo x > a; mkdir inner; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),inner; git commit -qm inner")
	wantIn(t, mergeTree(t, tree), "M a\nThe branch also changes these submodules, which are left as they are:\ninner\n")
}

func TestMergeKeepsTheFolderThatItRunsIn(t *testing.T) {
	tree := saved(t, "", "rm -r d")
	_, err := Merge(t.Context(), filepath.Join(tree.Origin, "d"), tree.Branch)
	must(t, err)
	wantOutput(t, tree.Origin, "ls d", "")
}

func TestSaveKeepsTheFolderAsGitSeesIt(t *testing.T) {
	tree := saved(t, "mkdir e; touch e/c; git add e; git commit -qm second; git sparse-checkout set d", "echo x > a; touch new; rm d/b")
	wantOutput(t, tree.Root, "git status --short", "")
	work(t, tree, "git checkout -q --detach; echo y > a")
	tip := sh(t, tree.Origin, "git cat-file -e belay/job:e/c; git rev-parse belay/job")
	work(t, tree, "")
	wantOutput(t, tree.Origin, "git rev-parse belay/job", tip)
}

func TestSaveRefusesConflictMarkers(t *testing.T) {
	tree := saved(t, "git checkout -qb other; echo y > a; git commit -qam y; git checkout -q -", "echo x > a")
	sh(t, tree.Root, "git merge other || true")
	_, err := tree.Save(t.Context(), Work{Subject: "work", Private: isEnv})
	wantIn(t, fmt.Sprint(err), "a merge is under way")
}

func TestDiscardDeletesOnlyABranchThatIsMerged(t *testing.T) {
	for name, c := range map[string]struct {
		merges       bool
		user, branch string
		stays        bool
	}{
		"not merged":       {stays: true},
		"merged":           {merges: true},
		"merged and built": {merges: true, user: "echo y > a"},
		"merged by git":    {user: "git merge -q belay/job"},
		"thrown away":      {merges: true, user: "git checkout -q .", stays: true},
		"more work":        {merges: true, branch: "touch new", stays: true},
		"ignored results":  {merges: true, branch: "touch run.log", stays: true},
	} {
		t.Run(name, func(t *testing.T) {
			tree := saved(t, "", "echo x > a")
			if c.merges {
				mergeTree(t, tree)
			}
			sh(t, tree.Origin, c.user)
			sh(t, tree.Root, c.branch)
			outcome, err := tree.Discard(t.Context(), Work{Subject: "work", Private: isEnv})
			must(t, err)
			left := sh(t, tree.Origin, "git for-each-ref refs/heads/belay refs/belay; ls .git | grep belay-merge- || true")
			if (left != "") != c.stays || outcome.HasBranch() != c.stays {
				t.Errorf("%s\nleaves %q", outcome, left)
			}
		})
	}
}

func TestADeletedBranchLeavesNoRef(t *testing.T) {
	tree := saved(t, "", "echo x > a")
	mergeTree(t, tree)
	finish(t, tree)
	sh(t, tree.Origin, "git branch -D belay/job")
	next, err := Prepare(t.Context(), tree.Origin, t.TempDir(), "next", isEnv)
	must(t, err)
	must(t, next.Open(t.Context(), anyFile))
	wantOutput(t, tree.Origin, "git for-each-ref --format='%(refname)' refs/belay; ls .git | grep belay-merge- || true", "refs/belay/base/belay/next")
}

func TestEachCheckoutNeedsItsSetup(t *testing.T) {
	tree := opened(t, "")
	needs := []bool{tree.NeedsSetup()}
	must(t, tree.NoteSetup())
	must(t, tree.Open(t.Context(), anyFile))
	needs = append(needs, tree.NeedsSetup())
	finish(t, tree)
	if left, _ := os.ReadDir(filepath.Dir(tree.Root)); len(left) > 0 {
		t.Errorf("%v stays", left)
	}
	must(t, tree.Open(t.Context(), anyFile))
	if needs = append(needs, tree.NeedsSetup()); !slices.Equal(needs, []bool{true, false, true}) {
		t.Errorf("it needs its setup: %v", needs)
	}
}

func TestABranchCalledBelayIsNoObstacle(t *testing.T) {
	tree := saved(t, "git branch belay; git branch belay-2; git pack-refs --all", "echo x > a")
	if got := BranchFolder(tree.Root); tree.Branch != "belay-3/job" || got != "belay-3" {
		t.Errorf("the branch is %s, in %s", tree.Branch, got)
	}
	wantIn(t, mergeTree(t, tree), "M a\n")
}
