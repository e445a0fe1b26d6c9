package worktree

import (
	"fmt"
	"path/filepath"
	"testing"
)

const withIgnored = `printf '.env\nlocal/\n' >> .gitignore; git commit -qam ignore
	echo KEY=1 > .env; chmod 600 .env; mkdir local; echo x > local/run; chmod 751 local/run; echo x > local/skip; echo x > other.log; `

func TestIncludedFilesAreCopied(t *testing.T) {
	for name, write := range map[string]string{
		"plain":                 `printf '.env\nlocal/*\n!skip\n'`,
		"a BOM, CRLF and space": `printf '\357\273\277.env  \r\n# c\r\nlocal/* \r\n!skip'`,
		"UTF-16":                `printf '\377\376'; printf '.env\r\nlocal/*\r\n!skip\r\n' | iconv -t UTF-16LE`,
	} {
		t.Run(name, func(t *testing.T) {
			tree := opened(t, withIgnored+"("+write+") > .worktreeinclude")
			wantOutput(t, tree.Root, "test ! -e other.log; test ! -e local/skip; cat .env; ls -l .env local/run | cut -c1-10", "KEY=1\n-rw-------\n-rwxr-x--x")
			wantIn(t, finish(t, tree), "leaves no worktree")
			wantOutput(t, filepath.Dir(tree.Root), "ls", "")
		})
	}
}

func TestOnlyIgnoredAndAllowedFilesAreCopied(t *testing.T) {
	tree := opened(t, "echo KEY=1 > .env; touch a.log denied.log; echo '*' > .worktreeinclude")
	finish(t, tree)
	must(t, tree.Open(t.Context(), func(path string) bool { return path != filepath.Join(tree.Origin, "denied.log") }))
	sh(t, tree.Root, "test -e a.log; test ! -e .env; test ! -e denied.log")
}

func TestIncludedLinksAreNotFollowed(t *testing.T) {
	tree := opened(t, `mkdir ../out; touch ../out/x; ln -s ../out out.log; ln -s a near.log; ln -s "$(pwd -P)/a" far.log; echo '*.log' > .worktreeinclude`)
	want := fmt.Sprintf("%s/out\na\n%s/a", filepath.Dir(tree.Origin), tree.Root)
	wantOutput(t, tree.Root, "readlink out.log; readlink near.log; readlink far.log", want)
	finish(t, tree)
	sh(t, tree.Origin, "test -f ../out/x; test ! -e '"+tree.Root+"'")
}

func TestCopiesAreNeverCommitted(t *testing.T) {
	for name, script := range map[string]string{
		"no longer ignored": ": > .gitignore",
		"added by force":    "echo x > .gitignore; git add -f .; git commit -qm all",
	} {
		t.Run(name, func(t *testing.T) {
			tree := opened(t, withIgnored+`printf '.env\nlocal\n' > .worktreeinclude`)
			sh(t, tree.Root, script)
			wantIn(t, finish(t, tree), "Files changed (1):\nM .gitignore\n")
			sh(t, tree.Origin, "test ! -e '"+tree.Root+"'")
		})
	}
}

func TestAChangedCopyKeepsTheFolder(t *testing.T) {
	tree := opened(t, withIgnored+`printf '.env\nlocal\n' > .worktreeinclude`)
	sh(t, tree.Root, "echo KEY=2 > .env")
	wantIn(t, finish(t, tree), "could not run:\n.env\n")
	wantOutput(t, tree.Root, "cat .env", "KEY=2")
}

func TestABadIncludeFileIsNamed(t *testing.T) {
	for script, want := range map[string]string{
		`printf 'a\0' > .worktreeinclude`: ".worktreeinclude is not text",
		"mkfifo .worktreeinclude":         ".worktreeinclude is not a regular file",
		"dd of=big.log bs=1 seek=1073741825 count=0; echo big.log > .worktreeinclude": ".worktreeinclude names more than",
	} {
		tree := opened(t, "")
		finish(t, tree)
		sh(t, tree.Origin, script)
		wantIn(t, fmt.Sprint(tree.Open(t.Context(), anyFile)), want)
	}
}
