//go:build unix

package worktree

import (
	"path/filepath"
	"testing"
)

func TestRemovalFollowsNoLink(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, `for n in $(seq 50); do mkdir -p kept/$n tree/src/$n; touch kept/$n/file tree/src/$n/file; done
		ln -s ../kept tree/link; ln -s ../../../kept tree/src/1/link; ln -s kept link`)
	for _, name := range []string{"tree", "link", "missing"} {
		must(t, removeAll(filepath.Join(dir, name)))
	}
	if got := sh(t, dir, "ls; find kept -type f | grep -c ."); got != "kept\n50" {
		t.Errorf("what is left is %q", got)
	}
}
