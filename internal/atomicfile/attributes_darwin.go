package atomicfile

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// uncopiedAttributes are the flags that chflags sets, and the ACL.
type uncopiedAttributes struct {
	flags uint32
	// acl is the reply of getattrlist, with room for the 128 entries that an ACL may have.
	acl [4096]byte
}

func uncopiedAttributesOf(fd int) (uncopiedAttributes, error) {
	var (
		a    uncopiedAttributes
		stat unix.Stat_t
	)
	if err := unix.Fstat(fd, &stat); err != nil {
		return a, err
	}
	a.flags = stat.Flags
	// Neither syscall nor unix wraps this call.
	request := unix.Attrlist{Bitmapcount: unix.ATTR_BIT_MAP_COUNT, Commonattr: unix.ATTR_CMN_EXTENDED_SECURITY}
	_, _, errno := syscall.Syscall6(syscall.SYS_FGETATTRLIST, uintptr(fd), uintptr(unsafe.Pointer(&request)), uintptr(unsafe.Pointer(&a.acl)), uintptr(len(a.acl)), 0, 0)
	if errno != 0 {
		return a, errno
	}
	return a, nil
}

// keptBySystem reports whether macOS itself sets the extended attribute, on each file
// that an application writes.
func keptBySystem(name string) bool { return name == "com.apple.provenance" }
