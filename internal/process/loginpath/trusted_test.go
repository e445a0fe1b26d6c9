//go:build unix

package loginpath

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/paths"
)

func TestNoProgramComesFromAFolderThatASandboxWrites(t *testing.T) {
	top := paths.Resolve(t.TempDir())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range strings.Fields("project/bin/tool other/bin/tool safe/tool links/unrelated") {
		must(os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o700))
		must(os.WriteFile(filepath.Join(top, name), []byte("#!/bin/sh\necho $0 $PATH\n"), 0o700))
	}
	for link, target := range map[string]string{"alias": "project/bin", "project/out": "../safe", "links/tool": "../project/bin/tool"} {
		must(os.Symlink(target, filepath.Join(top, link)))
	}
	Distrust(top+"/project", "/")
	Distrust(top + "/other")
	t.Setenv("SHELL", "")
	t.Setenv("PATH", strings.ReplaceAll(".:T/project/bin:T/other/bin:T/alias:T/project/out:T/links:T/safe", "T", top))

	if got, err := FindTrusted("tool", top, os.Getenv("PATH")); got != top+"/safe/tool" {
		t.Errorf("with the inherited PATH in its settings: got %q, %v", got, err)
	}
	if got, err := FindTrusted("bin/tool", top+"/project", ""); got != top+"/project/bin/tool" {
		t.Errorf("by its path: got %q, %v", got, err)
	}
	cmd := exec.CommandContext(t.Context(), "tool")
	UseTrusted(cmd)
	out, err := cmd.Output()
	if want := strings.ReplaceAll("T/safe/tool T/links:T/safe:", "T", top); !strings.HasPrefix(string(out), want) {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}
