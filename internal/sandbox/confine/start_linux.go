package confine

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

var errNone = errors.New("it needs Linux 6.2 or later with Landlock enabled")

// claims returns the levels of support that the kernel may have, strongest first. There is none before
// Linux 6.2, whose Landlock cannot block truncate(2) and so cannot protect files.
func claims() []Support {
	if abi() < abiTruncate {
		return nil
	}
	signals := abi() >= abiScopes
	return []Support{
		{Files: true, TCP: true, Masks: true, Namespaces: true, Signals: signals},
		{Files: true, TCP: abi() >= abiTCP || canFilterCalls, Signals: signals},
	}
}

// Start calls start on a confined thread, so each process that start starts is confined too. The rest of
// this process stays free. The thread lives as long as the process, because its exit would send its
// children their parent-death signal.
func Start(profile Profile, _ *exec.Cmd, start func() error) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := confine(profile)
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

func confine(profile Profile) error {
	// Otherwise the command could ptrace this thread, and through it reach the unconfined ones.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	var devices []string
	if profile.Masked {
		usersTerminals, _ := os.Stat("/dev/pts") // a system may have none
		if err := enterNamespaces(profile); err != nil {
			return err
		}
		if terminals, err := os.Stat("/dev/pts"); err == nil && !os.SameFile(terminals, usersTerminals) {
			devices = append(devices, "/dev/pts")
		}
		if err := dropCapabilities(profile); err != nil {
			return fmt.Errorf("drop capabilities: %w", err)
		}
	}
	if err := restrict(profile, devices); err != nil || profile.Masked || profile.Network == AllNetworks {
		return err
	}
	return refuseSockets()
}
