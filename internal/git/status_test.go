//go:build unix

package git

import (
	"os"
	"path/filepath"
	"testing"
)

func TestStatusOfAGitThatBreaksOff(t *testing.T) {
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "git"), []byte("#!/bin/sh\nprintf '## main\\000?'\nexit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	if status, err := (Repo{Dir: t.TempDir()}).Status(t.Context()); err == nil || status.Branch != "" {
		t.Errorf("got %+v, %v; want only an error", status, err)
	}
}
