package sandbox

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The calls are made here and not through go-landlock, which confines every
// thread of a process. A runner must stay free to write its command's result.

var abi = sync.OnceValue(func() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
})

// Supported asks the kernel. Before Linux 6.2, Landlock cannot stop truncate(2),
// which is no protection of files.
func Supported() Support { return Support{Files: abi() >= 3, TCP: abi() >= 4} }

const (
	fileWrites = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	allWrites  = fileWrites | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_REFER
	// A device made inside the project would open the whole disk.
	devices = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

// Run calls start on a thread that may write only below the folders given, as
// may each process that start starts. The thread lasts as long as this process:
// its end would be its children's parent-death signal.
func Run(writable []string, start func() error) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := confine(writable)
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

func confine(writable []string) error {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: allWrites | devices}
	if Supported().TCP {
		attr.Handled_access_net = unix.LANDLOCK_ACCESS_NET_BIND_TCP | unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer func() { _ = unix.Close(int(ruleset)) }()
	for _, dir := range writable {
		allow(ruleset, dir, allWrites)
	}
	for _, device := range []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/ptmx"} {
		allow(ruleset, device, fileWrites)
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// allow ignores failure, which leaves the path forbidden: most caches do not exist.
func allow(ruleset uintptr, path string, access uint64) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	_ = unix.Close(fd)
}
