package atomicfile

import "golang.org/x/sys/unix"

// uncopiedAttributes are the flags that chattr sets.
type uncopiedAttributes struct{ flags uint32 }

// chattrFlags are FS_FL_USER_MODIFIABLE and FS_NOCOW_FL of linux/fs.h. The other flags
// tell how the file is stored.
const chattrFlags = 0x000380ff | 0x00800000

func uncopiedAttributesOf(fd int) (uncopiedAttributes, error) {
	flags, _ := unix.IoctlGetUint32(fd, unix.FS_IOC_GETFLAGS) // fails on a file system without flags
	return uncopiedAttributes{flags: flags & chattrFlags}, nil
}

// keptBySystem reports whether the kernel derives the extended attribute from the file's content, so that
// a copy would be wrong.
func keptBySystem(name string) bool { return name == "security.ima" || name == "security.evm" }
