package confine

import (
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The system calls are made here and not through go-landlock, which confines every thread of a process. A
// runner must stay free to write its command's result.

var abi = sync.OnceValue(func() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
})

// These are the first versions of Landlock's ABI with each feature.
const (
	abiTruncate = 3
	abiTCP      = 4
	abiScopes   = 6
	abiSockets  = 9
)

const (
	fileWrites = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	allWrites  = fileWrites | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_REFER
	// A device made inside the project would open the whole disk.
	makeDevices = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

// nameServices are sockets that some systems need to look up user names.
var nameServices = []string{"/run/systemd/userdb", "/var/lib/sss/pipes"}

func rulesetFor(profile Profile) unix.LandlockRulesetAttr {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: allWrites | makeDevices}
	if profile.Network == AllNetworks {
		return attr
	}
	if abi() >= abiSockets {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	if profile.Masked && profile.Network == Loopback { // the network namespace already confines it
		return attr
	}
	if abi() >= abiTCP {
		attr.Handled_access_net = unix.LANDLOCK_ACCESS_NET_BIND_TCP | unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	}
	if abi() >= abiScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
		if profile.Network == NoNetwork { // such a command also has no need to stop an earlier command's server
			attr.Scoped |= unix.LANDLOCK_SCOPE_SIGNAL
		}
	}
	return attr
}

// restrict confines the calling thread.
func restrict(profile Profile, devices []string) error {
	attr := rulesetFor(profile)
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer func() { _ = unix.Close(int(ruleset)) }()
	for _, dir := range profile.Writable {
		allow(ruleset, dir, allWrites)
	}
	for _, device := range append(devices, "/dev/null", "/dev/zero", "/dev/full", "/dev/ptmx", "/dev/tty") {
		allow(ruleset, device, fileWrites)
	}
	if attr.Handled_access_fs&unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX != 0 {
		for _, dir := range slices.Concat(profile.Sockets, nameServices) {
			allow(ruleset, dir, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
		}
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
