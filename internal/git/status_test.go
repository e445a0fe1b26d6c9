//go:build unix

package git

import (
	"errors"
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

func TestBranch(t *testing.T) {
	for head, want := range map[string]string{
		"ref: refs/heads/fix/a\n":                    "fix/a",
		"ref: refs/heads/.invalid\n":                 "",
		"9f2d4d99f2d4d99f2d4d99f2d4d99f2d4d99f2d4\n": "",
	} {
		repo := Repo{Dir: t.TempDir()}
		if err := errors.Join(os.Mkdir(repo.Folder(), 0o700), os.WriteFile(filepath.Join(repo.Folder(), "HEAD"), []byte(head), 0o600)); err != nil {
			t.Fatal(err)
		}
		if got := repo.Branch(); got != want {
			t.Errorf("%q: got %q; want %q", head, got, want)
		}
	}
}
