package confine

import (
	"errors"
	"os"
	"os/exec"
	"slices"
)

const sandboxExec = "/usr/bin/sandbox-exec"

var errNone = errors.New(sandboxExec + " is missing")

func claims() []Support {
	if _, err := os.Stat(sandboxExec); err != nil {
		return nil
	}
	return []Support{{Files: true, TCP: true, Masks: true, Signals: true}}
}

// Start calls start, with cmd changed to run under sandbox-exec.
func Start(profile Profile, cmd *exec.Cmd, start func() error) error {
	cmd.Args = slices.Concat([]string{sandboxExec}, seatbeltArgs(profile), []string{"--", cmd.Path}, cmd.Args[1:])
	cmd.Path = sandboxExec
	return start()
}
