package checkpoint

import (
	"io/fs"
	"syscall"
	"time"
)

func inodeOf(info fs.FileInfo) (changed int64, inode uint64) {
	sys := info.Sys().(*syscall.Stat_t)
	return sys.Ctimespec.Nano(), sys.Ino
}

func birthTime(path string) time.Time {
	var sys syscall.Stat_t
	_ = syscall.Lstat(path, &sys) // if it has gone, it counts as old
	return time.Unix(sys.Birthtimespec.Unix())
}
