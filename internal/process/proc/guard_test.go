//go:build unix

package proc

import (
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

func TestAGuardedGroupEndsWithAKilledParent(t *testing.T) {
	killParentOf(t, `trap '' TERM; sleep 60 & read -r guarded; printf .; wait`)
}

func TestAGuardEndsWhatTheLeaderLeavesAtItsParentsDeath(t *testing.T) {
	killParentOf(t, `read -r guarded; sleep 60 & printf .; read -r died <&3`)
}

// killParentOf runs the script in a guarded group, and kills its parent once it has
// printed a dot. The script's input ends at once, and descriptor 3 when its parent dies.
func killParentOf(t *testing.T, script string) {
	const asParent = "PROC_TEST_PARENT"
	if os.Getenv(asParent) != "" {
		theirs, ours, _ := os.Pipe()
		defer ours.Close()
		cmd := exec.Command("sh", "-c", script)
		cmd.Stdout, cmd.ExtraFiles = os.Stdout, []*os.File{theirs}
		stdin, _ := cmd.StdinPipe()
		g, err := StartGuarded(cmd)
		if err != nil {
			t.Fatal(err)
		}
		_ = stdin.Close()
		t.Fatal(g.Wait())
	}
	// The pipe ends only when every process that holds it has.
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env, parent.Stdout = append(os.Environ(), asParent+"=1"), w
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	_ = w.Close()
	first := make([]byte, 1)
	_, _ = r.Read(first)
	_ = parent.Process.Kill()
	_ = parent.Wait()
	_ = r.SetReadDeadline(time.Now().Add(30 * time.Second))
	if rest, err := io.ReadAll(r); err != nil || string(first) != "." {
		t.Errorf("it wrote %s%s, and then: %v", first, rest, err)
	}
}
