package proc

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/process/runner/launcher"
)

// A guard is a watchdog process that stops a group when the group's starter dies. It waits as a shell,
// which takes far less memory than a second belay. It reads the group's record from a pipe, which closes
// when the starter dies. It then execs this program with the record's last line.
const guardScript = `while read -r line; do last=$line; done; exec "$1" ` + guardMarker + ` "$last"`

// guardMarker is the first argument with which a guard execs this program.
const guardMarker = "--belay-guard"

// A guard takes over in init, so that a program that links this package has nothing to
// add to its main.
func init() {
	if len(os.Args) == 3 && os.Args[1] == guardMarker {
		stopAbandoned(strings.NewReader(os.Args[2]))
		os.Exit(0)
	}
}

// inputGrace is how long a group gets to notice that its own stdin has closed, and exit.
const inputGrace = time.Second

// stopAbandoned ends a group whose starter has just died.
func stopAbandoned(record io.Reader) {
	id, ok := readIdentity(record)
	if !ok {
		return
	}
	if before := now(); !id.Exited && !id.leaderIDReused(processes()) {
		id.Owned = before // the starter kept the leader's ID in use until its death
	}
	ctx, cancel := context.WithTimeout(context.Background(), inputGrace)
	defer cancel()
	if !awaitEnd(ctx, &id) {
		ctx, cancel := context.WithTimeout(context.Background(), inputGrace)
		defer cancel()
		stop(ctx, &id)
	}
}

// StartGuarded is [Start] for a group that must not outlive this process, even if that
// is killed. The group must be stopped. On Windows it has no guard.
func StartGuarded(cmd *exec.Cmd) (*Group, error) {
	if runtime.GOOS == "windows" {
		return Start(cmd)
	}
	record, dismiss, err := startGuard()
	if err != nil {
		return nil, fmt.Errorf("it could not be made to end with belay: %w", err)
	}
	g, err := StartRecorded(cmd, record)
	if err != nil {
		dismiss()
		return nil, err
	}
	g.dismissGuard = dismiss
	return g, nil
}

func startGuard() (record io.Writer, dismiss func(), err error) {
	cmd := exec.Command("/bin/sh", "-c", guardScript, "belay-guard")
	program := launcher.Self()
	// Where it can, the guard holds this program open, since an upgrade may remove its file.
	if self, err := os.Open("/proc/self/exe"); err == nil {
		defer self.Close()
		cmd.ExtraFiles, program = []*os.File{self}, "/proc/self/fd/3"
	}
	cmd.Args, cmd.Dir, cmd.Env = append(cmd.Args, program), "/", []string{}
	Detach(cmd)
	if record, err = cmd.StdinPipe(); err != nil { // cmd keeps it open until Wait
		return nil, nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	return record, sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // it may already have been killed
		_ = cmd.Wait()
	}), nil
}
