package checkpoint

import "golang.org/x/sys/unix"

// birthTime is in Unix nanoseconds, and zero if it is not known.
func birthTime(path string) int64 {
	var sys unix.Stat_t
	if unix.Lstat(path, &sys) != nil {
		return 0
	}
	return sys.Btim.Nano()
}
