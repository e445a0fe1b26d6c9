package confine

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

var errNone = errors.New("it needs Linux 6.2 or later with Landlock enabled")

// claims returns what the kernel may be able to do, the most first. Before Linux 6.2,
// Landlock cannot stop truncate(2), which is no protection of files.
func claims() []Support {
	if abi() < abiTruncate {
		return nil
	}
	return []Support{{Files: true, TCP: true, Masks: true, Namespaces: true}, {Files: true, TCP: abi() >= abiTCP}}
}

// Start calls start on a thread that is confined, as is each process that start starts.
// The rest of this process stays free. The thread lasts as long as the process: its
// end would be its children's parent-death signal.
func Start(plan Plan, _ *exec.Cmd, start func() error) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := confine(plan)
		if err == nil {
			err = start()
		} else {
			err = fmt.Errorf("set up the sandbox: %w", err)
		}
		started <- err
		select {}
	}()
	return <-started
}

func confine(plan Plan) error {
	// Else the command could debug this thread, and through it the free ones.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	var devices []string
	if plan.Masked {
		if err := enterNamespaces(plan); err != nil {
			return err
		}
		if mountTerminals() {
			devices = append(devices, "/dev/pts")
		}
		if err := dropCapabilities(); err != nil {
			return fmt.Errorf("drop capabilities: %w", err)
		}
	}
	return restrict(plan, devices)
}
