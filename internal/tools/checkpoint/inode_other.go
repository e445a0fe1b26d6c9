//go:build !linux && !darwin

package checkpoint

import (
	"io/fs"
	"time"
)

// Here the time of the last write stands in for the others.

func inodeOf(info fs.FileInfo) (changed int64, inode uint64) { return info.ModTime().UnixNano(), 0 }

func birthTime(path string) time.Time {
	found, _ := lstat(path) // if it has gone, it counts as old
	return time.Unix(0, found.Modified)
}
