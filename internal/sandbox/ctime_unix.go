//go:build unix

package sandbox

import (
	"time"

	"golang.org/x/sys/unix"
)

// changeTime is the inode's, which unlike that of modification no command can set back.
func changeTime(path string) (time.Time, error) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return time.Unix(stat.Ctim.Unix()), err
}
