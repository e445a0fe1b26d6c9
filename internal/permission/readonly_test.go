package permission

import (
	"slices"
	"testing"
)

func TestLooks(t *testing.T) {
	for want, commands := range map[bool][]string{
		true: {
			"ls", "pwd", "git status --short", "git -C sub --no-pager diff HEAD~1 2>&1 | head", "git branch -a", "git stash list",
			"cd sub && ls -la", "ls *.go 2>/dev/null || true", "grep -rn x . | sort | uniq -c", "find . -name '*.go'",
			"sed -n 10,20p a.go", "LC_ALL=C sort a.go", "timeout 5 git log", "git ls-files | xargs wc -l", "uniq -f 1 a",
			"which go", "command -v go || echo none", "type -a ls", "node --version", "python3.12 -V", "go version", "java -version 2>&1",
			"bash --version", "/usr/bin/git --version", "npx --version",
		},
		false: {
			"", "echo hello", "make", "ls && rm a.go", "ls > list", "ls $(make)", "$x", "./ls", "LD_PRELOAD=x ls",
			"git commit", "git branch new", "git branch -D old", "git stash", "git -c core.pager=x log", "git diff --output=x",
			"sed -i s/a/b/ a.go", "sed 'w out' a.go", "sort -o a.go a.go", "find . -delete", "find . -exec rm {} +",
			"find -L .", "grep -R x .", "rg --pre=x y", "uniq in out", "uniq - out", "uniq *.txt", "uniq {a,b}",
			"./x --version", "./gradlew --version", ".venv/bin/python --version", "x --version", "npx x --version", "make version", "python version",
			"npm version patch", "python -v", "node --version x.js", "command make", "NODE_OPTIONS=x node --version", "node $x",
		},
	} {
		for _, command := range commands {
			if ParseScript(command).OnlyReads() != want {
				t.Errorf("Looks(%q) is not %v", command, want)
			}
		}
	}
}

func TestChangesNothing(t *testing.T) {
	for command, want := range map[string]bool{
		"echo hello": true, "sleep 1; git status": true, "echo hello > a": false, "sleep 100 &": false, "echo a | sed 'w out'": false,
	} {
		if ParseScript(command).ChangesNothing() != want {
			t.Errorf("ChangesNothing(%q) is not %v", command, want)
		}
	}
}

func TestWrites(t *testing.T) {
	for command, want := range map[string][]string{
		"sed -i '/^import/d' a.go":        {"a.go"},
		"echo /usr/bin > a 2>/dev/null":   {"a"},
		"cp /etc/hosts a && mv a ../b":    {"a", "a", "../b"},
		"cd web && rm *.js":               {"*.js", "web/*.js"},
		"git diff | tee /dev/stderr a":    {"a"},
		"cd web && cd .. && rm a":         nil,
		"cd we* && rm a":                  nil,
		"sed -n '/x/w /tmp/out' a":        nil,
		"sed -i -e s/a/b/ a":              {"a"},
		"cd && rm a":                      nil,
		"rm $x":                           nil,
		"ls | xargs rm":                   nil,
		"touch a &":                       nil,
		"git mv a b":                      nil,
		"LD_PRELOAD=x rm a":               nil,
		"touch a; echo $(curl localhost)": nil,
	} {
		names, plain := ParseScript(command).Writes()
		if plain != (want != nil) || plain && !slices.Equal(names, want) {
			t.Errorf("Writes(%q) = %q, %v; want %q", command, names, plain, want)
		}
	}
	if names, plain := ParseScript("make && echo done > a && rm $x").Writes(); plain || !slices.Equal(names, []string{"a"}) {
		t.Errorf("a script that does more gives %q, %v", names, plain)
	}
}
