//go:build !linux && !darwin

package atomicfile

import (
	"io"
	"os"
)

// replaceWithLookalike always declines: only a write in place is sure to keep a file's
// owner, ACL and alternate data streams here.
func replaceWithLookalike(*os.Root, string, io.ReadSeeker, bool) error { return errWouldLose }

func keepAttributes(*os.File) (restore func()) { return func() {} }
