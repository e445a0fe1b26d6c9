//go:build unix

package sandbox

import (
	"time"

	"golang.org/x/sys/unix"
)

// changeTime returns the inode's ctime. Unlike the mtime, no command can set it back.
func changeTime(path string) (time.Time, error) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return time.Unix(stat.Ctim.Unix()), err
}
