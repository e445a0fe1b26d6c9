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
		{".venv/bin/pytest a", "shell:.venv/bin/pytest", []string{".venv/bin/pytest -x b"}, []string{"other/pytest a"}},
		{".venv/bin/python3.12 -u -m pytest a", "shell:.venv/bin/python3.12 -u -m pytest", nil, []string{".venv/bin/python3.12 -u -c 1"}},
		{".venv/bin/python x.py", "exact:.venv/bin/python x.py", nil, nil},
		{"python -m timeit", "exact:python -m timeit", nil, nil},
		{"python -m pip install a", "shell:python -m pip install", nil, []string{"python -m pip uninstall a"}},
		{"node_modules/.bin/jest a", "shell:node_modules/.bin/jest", nil, nil},
		{"./gradlew test --tests A", "shell:./gradlew test", []string{"./gradlew test --tests B"}, []string{"./gradlew publish", "./gradlew test -I x"}},
		{"./gradlew --no-daemon :app:test -i", "shell:./gradlew --no-daemon :app:test", nil, nil},
		{"./mvnw -q verify -Dx=1", "shell:./mvnw -q verify", nil, []string{"./mvnw -q deploy"}},
		{"/opt/go/bin/go test ./a", "shell:/opt/go/bin/go test", nil, []string{"/opt/go/bin/go test -exec x"}},
		{"./test a", "shell:./test a", nil, []string{"./test b"}},
		{"npx vitest run a", "shell:npx vitest", []string{"npx vitest b"}, []string{"npx other", "npx -p other vitest"}},
		{"npx -y vitest@3 a", "shell:npx -y vitest@3", nil, nil},
		{"npx playwright test a", "shell:npx playwright test", nil, []string{"npx playwright install"}},
		{"npx -c vitest", "exact:npx -c vitest", nil, nil},
		{"npm exec -- vitest a", "shell:npm exec -- vitest", nil, nil},
		{"pnpm --filter web exec vitest a", "shell:pnpm --filter web exec vitest", nil, nil},
		{"pnpm dlx tsx a.ts", "exact:pnpm dlx tsx a.ts", nil, nil},
		{"yarn node -e 1", "exact:yarn node -e 1", nil, nil},
		{"uv run python -m pytest a", "shell:uv run python -m pytest", []string{"uv run python -m pytest b"}, []string{"uv run python -c 1", "uv run python x.py"}},
		{"uv run --with x pytest a", "shell:uv run --with x pytest", nil, []string{"uv run --with y pytest a"}},
		{"uv run go test", "shell:uv run go test", nil, []string{"uv run go test -exec x"}},
		{"uv run timeout 5 python", "exact:uv run timeout 5 python", nil, nil},
		{"uv tool run ruff check", "shell:uv tool run ruff", nil, []string{"uv tool run python"}},
		{"uvx ruff check", "shell:uvx ruff", nil, nil},
		{"poetry run bash -c make", "exact:poetry run bash -c make", nil, nil},
		{"bundle exec rspec a", "shell:bundle exec rspec", nil, []string{"bundle exec ruby -e 1"}},
		{"command -v go", "shell:command -v", []string{"command -v node"}, []string{"command node"}},
		{"uv run python - <<E\nprint(1)\nE", "", nil, nil},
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

func TestAStoredGrantCoversNoWholeInterpreter(t *testing.T) {
	p := project(t, ModeAsk)
	p.Allow = ParseGrants([]string{"shell:uv run python", "shell:pnpm exec node", "shell:uv tool run", "shell:uv run mytool", "shell:.venv/bin/python x.py", "shell:make test"})
	for command, want := range map[string]string{
		"uv run python -m pytest a": "free", "uv run mytool a": "free", ".venv/bin/python x.py a": "free", "make test": "free",
		"uv run python -c 1": "asked", "pnpm exec node -e 1": "asked", "uv tool run anything": "asked",
	} {
		if got := outcome(p.Judge(running(command))); got != want {
			t.Errorf("%q is %s, want %s", command, got, want)
		}
	}
}

func TestDeniedCommands(t *testing.T) {
	for _, c := range []struct{ rule, refused, free string }{
		{
			"shell:rm -rf",
			"rm -fr a, rm -r -f a, rm -rfv a, rm -Rf a, rm a -f -r, rm --recursive --force a, rm -r --forc a, uv run rm -fr a, npx --odd rm -fr a",
			"rm -r a, rm -f a, rm --force a, rm -f rf, rm --preserve-root -f a",
		},
		{"shell:rm --recursive", "rm -fr a", "rm -f a"},
		{"exact:rm -rf a", "rm -f -r a", "rm -rf a b, rm -rf b"},
		{
			"shell:git push",
			"git push, git -C sub push, git -c a=b push, git --bare push, git -c alias.p=push p, git $x, git subtree push, " +
				"git submodule foreach git push, git submodule foreach 'git push', poetry run sh -c 'git push'",
			`git stash push, git stash push $x, git -C push status, git --no-pager stash push, git -c a=b stash push, git --git-dir=x log push, git commit -m push, git commit -m 'git push'`,
		},
		{"shell:git push --force", "git push -f, git push origin main -uf, git push origin +main", "git push, git push --force-with-lease, git push --follow-tags"},
		{"shell:git branch -D", "git branch -D a, git branch --delete --force a, git branch -df a", "git branch -d a"},
		{"shell:git stash drop", "git stash drop, git stash -q drop", "git stash push -m drop"},
		{"shell:npm publish", "npm --prefix web publish", "npm run publish, npm view publish"},
		{"shell:docker push", "docker image push a", "docker run push"},
		{"shell:cargo publish", "cargo +nightly publish", "cargo +nightly test publish"},
		{"shell:kubectl delete --context prod", "kubectl --context=prod delete a", "kubectl --context=test delete a"},
		{"shell:make deploy", "make clean deploy", "make clean, make test $x"},
		{"shell:git commit --no-verify", "git commit -nm x, git commit $x", `git commit -m "$x"`},
		{"shell:pip install", "python3 -m pip install a", "pip download install"},
		{"shell:terraform apply -auto-approve", "terraform apply --auto-approve=true", "terraform apply -var a -out p -refresh"},
		{"shell:go test -race", "go test --race", "go test -run a -cover"},
	} {
		p := project(t, ModeFull)
		p.Deny = Parse([]string{c.rule})
		for want, commands := range map[string]string{"refused": c.refused, "free": c.free} {
			for command := range strings.SplitSeq(commands, ", ") {
				if got := outcome(p.Judge(running(command))); got != want {
					t.Errorf("under %q, %q is %s, want %s", c.rule, command, got, want)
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
