package checkpoint

import (
	"io/fs"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func inodeOf(info fs.FileInfo) (changed int64, inode uint64) {
	sys := info.Sys().(*syscall.Stat_t)
	return sys.Ctim.Nano(), sys.Ino
}

// birthTime is that of the last write on a file system that keeps none.
func birthTime(path string) time.Time {
	var x unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &x) == nil && x.Mask&unix.STATX_BTIME != 0 && x.Btime.Sec > 0 {
		return time.Unix(x.Btime.Sec, int64(x.Btime.Nsec))
	}
	found, _ := lstat(path) // if it has gone, it counts as old
	return time.Unix(0, found.Modified)
}
