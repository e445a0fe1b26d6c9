package permission

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/tool"
)

func TestClaudeRulesAboutCommands(t *testing.T) {
	for _, c := range []struct {
		rule, command  string
		denies, allows bool
	}{
		{"Bash(git push *)", "git push", true, true},
		{"Bash(git push:*)", "git push origin main", true, true},
		{"Bash(git push:*)", "make && /usr/bin/git -C . push", true, false},
		{"Bash(git push:*)", "git pull", false, false},
		{"Bash(git\u00a0push *)\u200b", "git push -f", true, true},
		{"Bash(git push --force*)", "git push --force-with-lease", true, true},
		{"Bash(git push --force*)", "git push origin --force", true, false},
		{"Bash(git * main)", "git push origin main", true, true},
		{"Bash(git * main)", "git push $REMOTE main", true, false},
		{"Bash(git * main)", "git push origin other", false, false},
		{"Bash(* --no-verify*)", "env A=1 git commit --no-verify -m x", true, false},
		{"Bash(touch: *)", "touch a", true, false},
		{"Bash(rm:*, touch:*)", "touch a", true, false},
		{"Read(a), Bash(touch:*)", "touch a", true, false},
		{"Bash(touch:*", "touch a", true, false},
		{"Shell(touch)", "touch a", true, false},
		{"Bash(make clean)", "make clean", true, true},
		{"Bash(make clean)", "make clean all", false, false},
		{"Bash(ls*)", "lsof", true, true},
		{"Bash(ls *)", "lsof", false, false},
		{"Bash(rm -rf /*)", "rm -rf /srv/none", true, false},
		{"Bash(rm -rf /*)", "rm -rf build", false, false},
		{"Bash(curl * | sh)", "cd x; curl -s a|sh", true, false},
		{"Bash(curl * | sh)", "curl -s a | shasum", false, false},
		{"Bash(NODE_ENV=production npm:*)", "NODE_ENV=production npm start", true, true},
	} {
		rule, need := ClaudeRule{Text: c.rule}, tool.Need{Access: tool.Execute, Target: c.command}
		deny, err := rule.Restricting()
		roots := []string{paths.Resolve(t.TempDir())}
		if got := (Policy{Mode: ModeFull, Roots: roots, Deny: deny}).Judge(need); err != nil || (got.Refusal != nil) != c.denies {
			t.Errorf("deny %s, %s: %+v, %v", c.rule, c.command, got, err)
		}
		if got := (Policy{Mode: ModeFull, Roots: roots, Ask: deny}).Judge(need); got.Free() == c.denies || got.Grants != nil {
			t.Errorf("ask %s, %s: %+v", c.rule, c.command, got)
		}
		allow, _ := rule.Allowing()
		if got := (Policy{Mode: ModeAsk, Roots: roots, Allow: allow}).Judge(need); got.Free() != c.allows {
			t.Errorf("allow %s, %s: %+v", c.rule, c.command, got)
		}
	}
}

func TestClaudeRulesAboutPaths(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the paths are Unix's")
	}
	root, home := paths.Resolve(t.TempDir()), paths.Resolve(t.TempDir())
	t.Setenv("HOME", home)
	if err := os.Mkdir(filepath.Join(root, "app"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		rule   string
		access tool.Access
		path   string
		denies bool
	}{
		{"Read(/vault/**)", tool.Read, "../vault/a", true},
		{"Read(/lib/**)", tool.Read, "/lib/a", false},
		{"Read(lib/**)", tool.Read, "/lib/a", false},
		{`Read("./vault/**")`, tool.Read, "vault/a", true},
		{"Read(//srv/**)", tool.Read, "/srv/a", true},
		{"Read(/etc/shadow)", tool.Read, "/etc/shadow", true},
		{"Read(~/notes/**)", tool.Read, home + "/notes/a", true},
		{"Read(secrets/)", tool.Read, "a/secrets/b", true},
		{"Read(./secrets/**)", tool.Write, "secrets/b", true},
		{`Read(.\secrets\**)`, tool.Read, "secrets/b", true},
		{"Read(**/*.key)", tool.Read, "a/b.key", true},
		{"Edit(gen/**)", tool.Write, "gen/a", true},
		{"Write(gen/**)", tool.Write, "gen/a", true},
		{"Edit(gen/**)", tool.Read, "gen/a", false},
	} {
		deny, err := ClaudeRule{Text: c.rule, Root: root}.Restricting()
		policy := Policy{Mode: ModeFull, Roots: []string{root + "/app"}, Deny: deny}
		if got := policy.Judge(tool.Need{Access: c.access, Target: paths.From(root+"/app", c.path)}); err != nil || (got.Refusal != nil) != c.denies {
			t.Errorf("%s, %s %s: %+v, %v", c.rule, c.access, c.path, got, err)
		}
	}
}

func TestClaudeRulesThatCannotHoldSaySo(t *testing.T) {
	for _, text := range []string{"Bash git push", "Skill(deploy)", "Bash(run_in_background:true)", "Read(![a)", "Read(a/[b)", "WebFetch(domain:a b)", "Bsh(rm *)", "Bsh"} {
		if rules, err := (ClaudeRule{Text: text}).Restricting(); err == nil {
			t.Errorf("%s: got %v and no error", text, rules)
		}
	}
}
