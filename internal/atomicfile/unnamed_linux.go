package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// writeUnnamed writes a file without a name, and links it as draft once it is complete. That needs a file
// system with O_TMPFILE, and /proc.
func writeUnnamed(root *os.Root, draft string, perm fs.FileMode, fill func(*os.File) error) error {
	folder, err := root.OpenFile(filepath.Dir(draft), unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return errNeedsName
	}
	defer folder.Close()
	fd, err := unix.Openat(int(folder.Fd()), ".", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, uint32(perm.Perm()))
	if err != nil {
		return errNeedsName
	}
	out := os.NewFile(uintptr(fd), draft)
	defer out.Close()
	if err := fill(out); err != nil {
		return err
	}
	if unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), int(folder.Fd()), filepath.Base(draft), unix.AT_SYMLINK_FOLLOW) != nil {
		return errNeedsName
	}
	return nil
}
