//go:build !linux && !darwin

package confine

import (
	"errors"
	"os/exec"
)

var errNone = errors.New("belay has no sandbox for this system")

func claims() []Support { return nil }

// Start refuses: a command that was meant to be confined must not run free.
func Start(Profile, *exec.Cmd, func() error) error { return errNone }
