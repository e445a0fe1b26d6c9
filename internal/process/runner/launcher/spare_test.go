//go:build unix

package launcher

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestARemovedProgramStillStarts(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	program := filepath.Join(t.TempDir(), "belay")
	if err := os.WriteFile(program, []byte("#!/bin/sh\necho old\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	var s spare
	s.hold(program)
	for range 2 { // an upgrade removes the program, and later the system its copy
		if err := os.Remove(program); err != nil {
			t.Fatal(err)
		}
		program = s.path()
		if out, err := exec.CommandContext(t.Context(), program).Output(); string(out) != "old\n" || s.path() != program {
			t.Fatalf("%s printed %q: %v", program, out, err)
		}
	}
}
