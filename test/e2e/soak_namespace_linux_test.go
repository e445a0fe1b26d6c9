package e2e

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// inNamespace marks the copy of the test program that has mounts of its own.
const inNamespace = "BELAY_TEST_IN_NAMESPACE"

// mayMount reports whether this process is the one to run a test that mounts. Otherwise it has
// run the test in a copy, since a process with threads cannot enter a user namespace.
func mayMount(t *testing.T) bool {
	if os.Getenv(inNamespace) != "" {
		dir := t.TempDir()
		if err := errors.Join(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), unix.Mount("tmpfs", dir, "tmpfs", 0, "")); err != nil {
			t.Skipf("this system lets a user namespace mount no small disk: %v", err)
		}
		if err := unix.Unmount(dir, 0); err != nil {
			t.Fatal(err)
		}
		return true
	}
	args := os.Args[1:]
	if !strings.HasPrefix(flag.Lookup("test.run").Value.String(), t.Name()) {
		args = append(slices.Clone(args), "-test.run=^"+t.Name()+"$")
	}
	cmd := exec.Command(os.Args[0], args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), inNamespace+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := cmd.Start(); err != nil {
		t.Skipf("this system gives no user and mount namespace for a small disk: %v", err)
	}
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
	return false
}
