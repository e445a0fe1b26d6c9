package runner

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/belay/belay/internal/proc"
	"github.com/belay/belay/internal/redact"
)

// An order is what a runner reads from its stdin.
type order struct {
	Folder string `json:"folder"`
	Spec
}

// Start runs a command under a new runner, with dir as their folder.
func Start(dir string, spec Spec) (*Run, error) {
	idle, err := spawn()
	if err != nil {
		return nil, err
	}
	return idle.start(dir, spec)
}

// An idleRunner waits for its order, and exits if its stdin closes first.
type idleRunner struct {
	stdin io.WriteCloser
	// locked is closed when the runner holds its lock, or has died.
	locked, settled chan struct{}
}

func spawn() (*idleRunner, error) {
	self, err := os.Executable()
	if _, gone := os.Stat(self); err != nil || gone != nil {
		self = "/proc/self/exe" // an upgrade has removed the file
	}
	cmd := exec.Command(self, marker)
	cmd.Env = redact.Environ()
	proc.Detach(cmd)
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start a runner: %w", err)
	}
	r := &idleRunner{stdin: stdin, locked: make(chan struct{}), settled: make(chan struct{})}
	go r.collect(cmd, stdout)
	return r, nil
}

// collect keeps a runner from staying a zombie. No one waits for it, because
// the runner is meant to outlive us.
func (r *idleRunner) collect(cmd *exec.Cmd, stdout io.Reader) {
	_, _ = bufio.NewReader(stdout).ReadBytes(lockedMark)
	close(r.locked)
	_, _ = io.Copy(io.Discard, stdout)
	close(r.settled)
	_ = cmd.Wait()
}

func (r *idleRunner) start(dir string, spec Spec) (*Run, error) {
	defer r.stdin.Close()
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = json.NewEncoder(r.stdin).Encode(order{dir, spec})
	}
	if err != nil {
		return nil, fmt.Errorf("hand the command to its runner: %w", err)
	}
	<-r.locked // until then, another process would take the run for lost
	return &Run{dir: dir, settled: r.settled}, nil
}
