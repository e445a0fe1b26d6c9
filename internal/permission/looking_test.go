package permission

import "testing"

func TestLooks(t *testing.T) {
	for want, commands := range map[bool][]string{
		true: {
			"ls", "pwd", "git status --short", "git -C sub --no-pager diff HEAD~1 2>&1 | head", "git branch -a", "git stash list",
			"cd sub && ls -la", "ls *.go 2>/dev/null || true", "grep -rn x . | sort | uniq -c", "find . -name '*.go'",
			"sed -n 10,20p a.go", "LC_ALL=C sort a.go", "timeout 5 git log", "git ls-files | xargs wc -l",
		},
		false: {
			"", "echo hello", "make", "ls && rm a.go", "ls > list", "ls $(make)", "$x", "./ls", "LD_PRELOAD=x ls",
			"git commit", "git branch new", "git branch -D old", "git stash", "git -c core.pager=x log", "git diff --output=x",
			"sed -i s/a/b/ a.go", "sed 'w out' a.go", "sort -o a.go a.go", "find . -delete", "find . -exec rm {} +",
			"find -L .", "grep -R x .", "rg --pre=x y",
		},
	} {
		for _, command := range commands {
			if Looks(command) != want {
				t.Errorf("Looks(%q) is not %v", command, want)
			}
		}
	}
}
