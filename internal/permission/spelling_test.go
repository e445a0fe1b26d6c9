//go:build linux

package permission

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/tool"
)

func TestRestrictionsHoldForEverySpelling(t *testing.T) {
	for _, c := range []struct {
		rule   string
		access tool.Access
		target string
		want   string // on Linux, macOS and Windows: whether the rule holds
	}{
		{"read:sub/key.pem", tool.Read, "SUB/Key.PEM", "-++"},
		{"read:*.PEM", tool.Read, "sub/key.pem", "-++"},
		{"read:sub/**", tool.Read, "../PROJECT/sub/key.pem", "-++"},
		{"read:key.pem", tool.Read, "../PROJECT/sub/key.pem", "+++"},
		{"read:PROJECT", tool.Read, "a.go", "---"},
		{"read:caf\u00e9/**", tool.Read, "CAFE\u0301/menu", "-++"},
		{"read:[!a-z]*.txt", tool.Read, "A.txt", "+++"},
		{"read:*.pem", tool.Read, "sub/key.pem.", "--+"},
		{"read:*.pem", tool.Read, "sub/key.pem::$DATA", "--+"},
		{"write:sub/**", tool.Write, "Sub/new", "-++"},
		{"read:SUB/**", tool.Execute, "cat sub/key.pem", "-++"},
		{"write:sub/**", tool.Execute, "echo > SUB/new", "-++"},
		{"write:a.go", tool.Execute, "RM a.go", "-++"},
		{"shell:git push", tool.Execute, "GIT push", "-++"},
		{"shell:git push", tool.Execute, `'C:\Git\Git.EXE' push`, "-++"},
		{"shell:git push", tool.Execute, "ENV Git push", "-++"},
		{"shell:git push", tool.Execute, "Bash.exe -c 'git push'", "-++"},
		{"shell:Rscript", tool.Execute, "rscript a.R", "-++"},
		{"shell:git branch -D", tool.Execute, "git branch --list", "---"},
	} {
		for i, system := range []paths.System{paths.Linux, paths.MacOS, paths.Windows} {
			denying := project(t, ModeFull)
			denying.System = system
			asking, need := denying, tool.Need{Access: c.access, Target: c.target}
			denying.Deny, asking.Ask = Parse([]string{c.rule}), Parse([]string{c.rule})
			if c.access != tool.Execute {
				need.Target = filepath.Join(denying.Roots[0], c.target)
			}
			want := map[byte]string{'+': "refused asked", '-': "free free"}[c.want[i]]
			if got := outcome(denying.Judge(need)) + " " + outcome(asking.Judge(need)); got != want {
				t.Errorf("on %s, %s for %s: %s, want %s", system, c.rule, c.target, got, want)
			}
		}
	}
}

func TestAllowRulesHoldOnlyAsSpelled(t *testing.T) {
	p := project(t, ModeAsk)
	p.System, p.Allow = paths.MacOS, Parse([]string{"write:sub/**", "shell:make"})
	for need, want := range map[tool.Need]string{
		{Access: tool.Write, Target: p.Roots[0] + "/sub/a"}: "free", running("make"): "free",
		{Access: tool.Write, Target: p.Roots[0] + "/SUB/a"}: "asked", running("MAKE"): "asked",
	} {
		if got := outcome(p.Judge(need)); got != want {
			t.Errorf("%v is %s, want %s", need, got, want)
		}
	}
}

func TestProtectedPathsHoldForEverySpelling(t *testing.T) {
	p := project(t, ModeEdit)
	top := filepath.Dir(p.Roots[0])
	t.Setenv("HOME", top)
	p.Allow, p.Hooks = Parse([]string{"write:" + top + "/**"}), func() []string { return []string{top + "/project/.husky"} }
	for _, name := range []string{".SSH/id_rsa", "OWN/config.yaml", "project/.Husky/pre-commit", "project/.git./config", "project/.env::$DATA"} {
		p.System = paths.Windows
		if p.Judge(tool.Need{Access: tool.Write, Target: top + "/" + name}).Free() {
			t.Errorf("%s is free", name)
		}
	}
	p.System = paths.MacOS
	if inside := p.In(Worktree{Root: top + "/outside", Origin: p.Roots[0]}); !inside.BelongsToParent(top + "/PROJECT/a.go") {
		t.Error("a worktree may change the original checkout")
	}
}

func TestTheSearchFindsNamesAsTheyAreOnDisk(t *testing.T) {
	p := project(t, ModeAuto)
	root := p.Roots[0]
	must(t, os.Mkdir(root+"/cafe\u0301", 0o700))
	p.System, p.Deny = paths.MacOS, Parse([]string{"read:SUB/*.PEM", "read:*.KEY", "read:./CAF\u00c9", "read:" + filepath.Dir(root) + "/PROJECT/A.go"})
	search := p.Search()
	for _, name := range []string{"sub/key.pem", "cafe\u0301", "a.go"} {
		if path := root + "/" + name; !slices.Contains(search.Matches(), path) || !p.Protection(path).Denied {
			t.Errorf("%s is not protected; found %q", name, search.Matches())
		}
	}
	if !search.Wants(root, "a.key", false) || !search.Wants(root+"/.VSCode", "Tasks.json", false) || search.Wants(root, "a.txt", false) {
		t.Error("the walk goes by one spelling")
	}
}

func TestARuleMayBeWrittenAsOnWindows(t *testing.T) {
	for pattern, want := range map[string]string{
		`C:\Users\me\keys\**`: "C:/Users/me/keys/**", `secrets\*.pem`: "secrets/*.pem", "/c/Users/me": "C:/Users/me",
		`C:/app/\[id\]/**`: `C:/app/\[id\]/**`, `\\server\share\a`: "//server/share/a", "/docs/**": "/docs/**", "": "",
	} {
		if got := nativePattern(paths.Windows, pattern); got != want || nativePattern(paths.Linux, pattern) != pattern {
			t.Errorf("%s is %s, want %s", pattern, got, want)
		}
	}
}

func TestAShortNameStandsForItsLongOne(t *testing.T) {
	p := project(t, ModeEdit)
	must(t, os.Symlink("sub", p.Roots[0]+"/SUBFOL~1")) // to filepath.EvalSymlinks, a short name is much like a link
	if p.System = paths.Windows; p.foldPath(p.Roots[0]+"/SUBFOL~1/new/A") != fold(p.Roots[0])+"/sub/new/a" {
		t.Errorf("got %s", p.foldPath(p.Roots[0]+"/SUBFOL~1/new/A"))
	}
}
