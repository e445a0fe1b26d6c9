package paths

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAPathOfGitBashIsAbsoluteOnWindows(t *testing.T) {
	for path, want := range map[string]string{
		"/c/Users/me/.ssh": "C:/Users/me/.ssh", "/d": "D:/", "/cygdrive/e/x": "E:/x", "/C:/src": "C:/src", `/c\Users`: "C:/Users",
		"/tmp/a.txt": filepath.ToSlash(os.TempDir()) + "/a.txt", "/etc/hosts": "C:/Program Files/Git/etc/hosts", "/": "C:/Program Files/Git/",
		"c/Users": "c/Users", `C:\Users`: `C:\Users`, "//server/share": "//server/share", "/dev/null": "/dev/null",
	} {
		if got := Windows.Native(path); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
		if got := MacOS.Native(path); got != path {
			t.Errorf("on macOS, %s is %s", path, got)
		}
	}
}

func TestLinuxIsAskedWhetherItIgnoresCase(t *testing.T) {
	if ThisSystem != Linux {
		t.Skip("two names that differ in case may be one here")
	}
	exact, loose := t.TempDir(), t.TempDir()
	if Linux.IgnoresCase(loose) || !MacOS.IgnoresCase(loose) || !Windows.IgnoresCase(loose) {
		t.Error("an empty folder does not go by its system")
	}
	// A hard link looks like one file under two spellings.
	if err := errors.Join(os.WriteFile(exact+"/a", nil, 0o600), os.WriteFile(exact+"/A", nil, 0o600),
		os.WriteFile(loose+"/a", nil, 0o600), os.Link(loose+"/a", loose+"/A")); err != nil {
		t.Fatal(err)
	}
	if Linux.IgnoresCase(exact) || !Linux.IgnoresCase(loose) {
		t.Errorf("two files: %v; one file: %v", Linux.IgnoresCase(exact), Linux.IgnoresCase(loose))
	}
}
