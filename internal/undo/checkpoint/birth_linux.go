package checkpoint

import "golang.org/x/sys/unix"

// birthTime is in Unix nanoseconds, and zero if it is not known.
func birthTime(path string) int64 {
	var x unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &x) != nil || x.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return x.Btime.Sec*1e9 + int64(x.Btime.Nsec)
}
