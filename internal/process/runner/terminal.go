package runner

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/creack/pty"

	"github.com/belay/belay/internal/process/proc"
)

// terminalSize is wide, so that programs do not cut their lines.
var terminalSize = pty.Winsize{Rows: 50, Cols: 200}

// Type sends keys to a command that has a terminal.
func (r *Run) Type(keys string) error {
	input, err := os.OpenFile(r.path("input"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = input.WriteString(keys)
	return errors.Join(err, input.Close())
}

// openTerminal makes a terminal for cmd, and types into it for as long as the runner lives.
func (r *Run) openTerminal(cmd *exec.Cmd) (ours, theirs *os.File, err error) {
	input, err := os.OpenFile(r.path("input"), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, nil, err
	}
	if ours, theirs, err = pty.Open(); err == nil {
		err = pty.Setsize(ours, &terminalSize)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("make a terminal: %w", err)
	}
	cmd.Stdin = theirs
	proc.TakeTerminal(cmd)
	go func() {
		for range time.Tick(pollInterval) {
			_, _ = io.Copy(ours, input) // it fails once the command has ended
		}
	}()
	return ours, theirs, nil
}
