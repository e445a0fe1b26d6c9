//go:build !linux && !darwin

package atomicfile

import (
	"io"
	"os"
)

// replaceKeepingAttributes always declines: on this system only a write in place is sure to keep a file's
// owner, ACL and alternate data streams.
func replaceKeepingAttributes(*os.Root, string, io.ReadSeeker, bool) error { return errWouldLose }

func keepAttributes(*os.File) (restore func()) { return func() {} }
