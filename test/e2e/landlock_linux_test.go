package e2e

import "golang.org/x/sys/unix"

// landlockABI is negative where the kernel has no Landlock.
func landlockABI() int {
	version, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(version)
}
