//go:build !linux

package atomicfile

import (
	"io/fs"
	"os"
)

func writeUnnamed(*os.Root, string, fs.FileMode, func(*os.File) error) error { return errNeedsName }
