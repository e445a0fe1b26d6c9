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
	const asParent = "PROC_TEST_PARENT"
	if os.Getenv(asParent) != "" {
		cmd := exec.Command("sh", "-c", `trap '' TERM; sleep 60 & read -r guarded; printf .; wait`)
		cmd.Stdout = os.Stdout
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
