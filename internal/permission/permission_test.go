//go:build unix

package permission

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/tool"
)

// project returns a policy for a new project, beside which lie "outside" and "own".
func project(t testing.TB, mode Mode) Policy {
	top := paths.Resolve(t.TempDir())
	for _, name := range strings.Fields("project/a.go project/.env project/sub/key.pem outside/secret own/config.yaml") {
		path := filepath.Join(top, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, nil, 0o600))
	}
	for link, target := range map[string]string{"out": "../outside", "dangling": "../outside/new", "alias": ".env", "pem": "sub/key.pem"} {
		must(t, os.Symlink(target, filepath.Join(top, "project", link)))
	}
	return Policy{Mode: mode, Roots: []string{top + "/project"}, Own: []string{top + "/own"}}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func outcome(v Verdict) string {
	switch {
	case v.Refusal != nil:
		return "refused"
	case v.Free():
		return "free"
	}
	return "asked"
}

func running(command string) tool.Need { return tool.Need{Access: tool.Execute, Target: command} }

func TestModes(t *testing.T) {
	for _, c := range []struct {
		access tool.Access
		target string
		rule   string // allows after a +, denies after a -
		want   string // for each of Modes
	}{
		{tool.Read, "a.go", "", "free free free free free"},
		{tool.Write, "a.go", "", "refused asked free free free"},
		{tool.Read, "../outside/secret", "", "asked asked asked asked free"},
		{tool.Read, "out/secret", "", "asked asked asked asked free"},
		{tool.Read, "out/../outside/secret", "", "asked asked asked asked free"},
		{tool.Write, "dangling", "", "refused asked asked asked free"},
		{tool.Read, ".env", "", "asked asked asked asked free"},
		{tool.Read, "alias", "", "asked asked asked asked free"},
		{tool.Read, ".env.example", "", "free free free free free"},
		{tool.Write, ".git/hooks/pre-commit", "+write:**", "refused asked asked asked free"},
		{tool.Write, ".mcp.json", "", "refused asked asked asked free"},
		{tool.Read, "../own/config.yaml", "", "asked asked asked asked free"},
		{tool.Read, ".env", "+read:.env", "free free free free free"},
		{tool.Write, "sub/new", "+write:sub/**", "refused free free free free"},
		{tool.Write, "sub/key.pem", "-read:*.pem", "refused refused refused refused refused"},
		{tool.Read, "pem", "-read:*.pem", "refused refused refused refused refused"},
		{tool.Execute, "ls | xargs wc", "-shell:xargs", "refused refused refused refused refused"},
		{tool.Execute, "nohup env A=1 make", "-shell:env", "refused refused refused refused refused"},
		{tool.Execute, "bash -c make", "-shell:bash -c", "refused refused refused refused refused"},
		{tool.Execute, "eval make", "-shell:eval", "refused refused refused refused refused"},
		{tool.Execute, "time make", "-shell:time", "refused refused refused refused refused"},
		{tool.Execute, "make", "", "refused asked asked asked free"},
		{tool.Execute, "make all", "+shell:make", "refused free free free free"},
		{ExecuteConfined, "make", "", "refused free free free free"},
		{ExecuteConfined, "cat .env", "", "refused asked asked asked free"},
		{ExecuteConfined, "env /usr/bin/git -C sub push", "-shell:git push", "refused refused refused refused refused"},
		{tool.Execute, "$x push", "-shell:git push", "refused asked asked asked asked"},
		{tool.Query, "db__get", "", "free free free free free"},
		{tool.Use, "db__put", "", "refused asked asked asked free"},
		{tool.Use, "db__put", "+tool:db__*", "refused free free free free"},
		{tool.Query, "db__get", "-tool:db__*", "refused refused refused refused refused"},
	} {
		p := project(t, ModeAsk)
		if c.rule != "" {
			p.Allow = Parse([]string{c.rule[1:]}) // so that a denial must win over it
		}
		if strings.HasPrefix(c.rule, "-") {
			p.Deny = p.Allow
		}
		need := tool.Need{Access: c.access, Target: c.target}
		if c.access == tool.Read || c.access == tool.Write {
			need.Target = paths.From(p.Roots[0], c.target)
		}
		var got []string
		for _, p.Mode = range Modes {
			got = append(got, outcome(p.Judge(need)))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s %s with %q: got %s, want %s", c.access, c.target, c.rule, got, c.want)
		}
	}
}

func TestPathRules(t *testing.T) {
	for _, c := range []struct{ rule, target, want string }{
		{"-read:*.pem", "../lib/key.pem", "refused"},
		{"-read:*.pem", "../outside/deep/key.pem", "refused"},
		{"-read:lib", "../lib/a", "refused"},
		{"-write:vendor/**", "../lib/vendor/a", "refused"},
		{"-write:vendor/**", "sub/vendor/a", "free"},
		{"-write:project", "a.go", "free"},
		{"+write:*.pem", "../outside/key.pem", "asked"},

		{"+write:TOP/outside", "../outside/a", "free"},
		{"+write:TOP/outside", "../outside/.env", "asked"},
		{"+write:TOP", ".git/hooks/pre-commit", "asked"},
		{"+write:TOP", "../own/config.yaml", "asked"},
		{"+write:sub", "sub/.belay/config.yaml", "asked"},
		{"+write:sub/**/", "sub/.env", "asked"},
		{"+write:*.json", ".mcp.json", "asked"},
		{"+write:**/.env", "sub/.env", "free"},
		{`+write:.env.\[a\]`, ".env.[a]", "free"},
		{"+write:.git/hooks", ".git/hooks/pre-commit", "free"},
		{"+write:TOP/own", "../own/config.yaml", "free"},
	} {
		p := project(t, ModeEdit)
		top := filepath.Dir(p.Roots[0])
		p.Roots = append(p.Roots, top+"/lib")
		if p.Allow = Parse([]string{strings.Replace(c.rule[1:], "TOP", top, 1)}); c.rule[0] == '-' {
			p.Deny = p.Allow
		}
		if got := outcome(p.Judge(tool.Need{Access: tool.Write, Target: paths.From(p.Roots[0], c.target)})); got != c.want {
			t.Errorf("writing %s with %q is %s, want %s", c.target, c.rule, got, c.want)
		}
	}
}

func stored(rules []Rule) (texts []string) {
	for _, r := range rules {
		texts = append(texts, r.String())
	}
	return texts
}

func TestGrants(t *testing.T) {
	for _, c := range []struct {
		command, grants string
		free, asked     []string
	}{
		{"mkdir -p made", "shell:mkdir",
			[]string{"mkdir b", "cd sub && mkdir c || true", "mkdir b 2>&1 >/dev/null", "timeout 5 mkdir b", "sh -c 'mkdir b'"},
			[]string{"mkdir b && touch x", "mkdir b\ntouch x", "mkdir `touch x`", "mkdir b > x", "mkdir ../x", "mkdir out/x", "./mkdir b", "PATH=. mkdir b", "mkdir 'b", "cd out; mkdir b", "true > x"}},
		{"go test ./...", "shell:go test", []string{"go test -run X ./sub"}, []string{"go run .", "go test -exec 'touch x'", "go test -toolexec=x"}},
		{"go test -exec x", "exact:go test -exec x", nil, []string{"go test -exec y"}},
		{"git diff | head", "shell:git diff, shell:head", []string{"git diff --stat"}, []string{"git push", "git diff --output=x", "head .env", "head .[!x]nv"}},
		{"git stash list", "shell:git stash list", nil, []string{"git stash drop"}},
		{"npm run build", "shell:npm run build", nil, []string{"npm run deploy"}},
		{"python3 -m pytest a", "shell:python3 -m pytest", []string{"python3 -m pytest -x b"}, []string{"python3 -c 1"}},
		{"CI=1 make test", "shell:'CI=1' make test", nil, []string{"CI=2 make test"}},
		{"rm -f *.o", "exact:rm -f *.o", nil, []string{"rm -f *", "rm -f *.o a.go"}},
		{"rm '*'", "exact:rm '*'", nil, []string{"rm *"}},
		{"set -euo pipefail; ls", "shell:set, shell:ls", nil, []string{"set -k; ls LD_PRELOAD=x"}},
		{"echo hi > log", "shell:echo, write:TOP/project/log", []string{"echo more >> log"}, []string{"echo hi > a.go"}},
		{"cut -d / -f1 a.go", "shell:cut", []string{"cut -d/ -f2 a.go"}, []string{"cut -f1 out/secret"}},
		{"cp out/secret .", "shell:cp, read:TOP/outside/secret", nil, []string{"cp a.go out/secret", "cp a.go out/secret -f", "cp -l out/secret ."}},
		{"sudo ls", "", nil, nil},
		{"rm $x", "", nil, nil},
	} {
		p := project(t, ModeAsk)
		grants := stored(p.Judge(running(c.command)).Grants)
		if got := strings.ReplaceAll(strings.Join(grants, ", "), filepath.Dir(p.Roots[0]), "TOP"); got != c.grants {
			t.Errorf("%s grants %q, want %q", c.command, got, c.grants)
		}
		if p.Allow = Parse(grants); grants != nil {
			c.free = append(c.free, c.command)
		}
		for want, commands := range map[string][]string{"free": c.free, "asked": c.asked} {
			for _, command := range commands {
				if v := p.Judge(running(command)); outcome(v) != want {
					t.Errorf("after %s, %q is not %s: %+v", c.command, command, want, v)
				}
			}
		}
	}
}

func TestBadRules(t *testing.T) {
	for _, text := range []string{"", "go test", "shell:", "shell:git push*", "shell:a && b", "exact:rm $x", "read:[", "run:x"} {
		if new(Rule).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was taken for a rule", text)
		}
	}
}
