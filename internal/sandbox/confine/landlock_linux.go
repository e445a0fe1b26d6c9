package confine

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/belay/belay/internal/paths"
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
	allReads   = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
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
	if !profile.Masked {
		attr.Handled_access_fs |= allReads
	}
	sharesScope := inGroup() && profile.Network != NoNetwork
	if abi() >= abiScopes && !sharesScope {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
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
		attr.Scoped |= unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	return attr
}

// restrict confines the calling thread.
func restrict(profile Profile, devices []string) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	rules, err := newRuleset(rulesetFor(profile))
	if err != nil {
		return err
	}
	for _, dir := range profile.Writable {
		rules.allow(dir, allWrites|allReads)
	}
	for _, m := range profile.Mounts {
		if m.Writable {
			rules.allow(m.At, allWrites)
		}
	}
	for _, device := range append(devices, "/dev/null", "/dev/zero", "/dev/full", "/dev/ptmx", "/dev/tty") {
		rules.allow(device, fileWrites)
	}
	for _, dir := range slices.Concat(profile.Sockets, nameServices) {
		rules.allow(dir, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
	}
	if !profile.Masked {
		rules.allowReading("/", profile.Hidden)
		for _, path := range profile.Shown {
			if !slices.Contains(profile.Hidden, path) {
				rules.allow(path, unix.LANDLOCK_ACCESS_FS_READ_DIR)
				rules.allowReading(path, profile.Hidden)
			}
		}
	}
	return rules.enforce()
}

// A ruleset is a list of what a thread may still do.
type ruleset struct {
	fd      uintptr
	handled uint64
}

func newRuleset(attr unix.LandlockRulesetAttr) (ruleset, error) {
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return ruleset{}, errno
	}
	return ruleset{fd, attr.Handled_access_fs}, nil
}

// enforce confines the calling thread, and closes the ruleset.
func (r ruleset) enforce() error {
	defer func() { _ = unix.Close(int(r.fd)) }()
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, r.fd, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// allow ignores failure, which leaves the path forbidden.
func (r ruleset) allow(path string, access uint64) {
	if access &= r.handled; access == 0 {
		return
	}
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileWrites | unix.LANDLOCK_ACCESS_FS_READ_FILE
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
}

// allowReading allows all at and below a path that is not hidden. A rule holds for a whole tree, so a
// folder with something hidden in it gets one rule for each of its other entries.
func (r ruleset) allowReading(path string, hidden []string) {
	hidden = slices.DeleteFunc(slices.Clone(hidden), func(h string) bool { return !paths.Within(path, h) })
	if len(hidden) == 0 {
		r.allow(path, allReads)
		return
	}
	if slices.Contains(hidden, path) {
		return
	}
	entries, _ := os.ReadDir(path) // then none can be read
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink == 0 { // a link is judged by where it leads
			r.allowReading(filepath.Join(path, entry.Name()), hidden)
		}
	}
}
