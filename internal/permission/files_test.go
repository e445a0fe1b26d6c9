package permission

import (
	"testing"
)

func TestAPathOfGitBashIsAbsolute(t *testing.T) {
	for text, want := range map[string]string{
		"/c/Users/me/.ssh": "C:/Users/me/.ssh", "/d": "D:/", "/cygdrive/e/x": "E:/x", "/etc/hosts": "C:/Program Files/Git/etc/hosts",
		"c/Users": "c/Users", "//server/share": "//server/share", "/dev/null": "/dev/null",
	} {
		if got := fromGitBash(text); got != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}
