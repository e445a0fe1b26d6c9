package proc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
)

// guardScript waits for the end of its input, which comes when this process dies. The
// group has then lost its own input too, and gets a second to notice. pkill, if there
// is one, reaches those that have moved to another group of the session.
const guardScript = `read -r line
for signal in TERM KILL; do
	sleep 1
	kill -s "$signal" -- "-$1"
	pkill "-$signal" -s "$1"
done`

// StartGuarded is [Start] for a group that must not outlive this process, even if that
// is killed. The group must be stopped. On Windows it has no guard.
func StartGuarded(cmd *exec.Cmd) (*Group, error) {
	g, err := Start(cmd)
	if err != nil || runtime.GOOS == "windows" {
		return g, err
	}
	if g.dismissGuard, err = startGuard(g.pid); err != nil {
		g.Stop(context.Background())
		return nil, fmt.Errorf("it could not be made to end with belay: %w", err)
	}
	return g, nil
}

// startGuard uses a shell, which takes far less memory than a second belay.
func startGuard(leader int) (dismiss func(), err error) {
	cmd := exec.Command("/bin/sh", "-c", guardScript, "belay-guard", strconv.Itoa(leader))
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	Detach(cmd)
	if _, err := cmd.StdinPipe(); err != nil { // cmd keeps it open until Wait
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // someone else may have
		_ = cmd.Wait()
	}), nil
}
