package coding

import (
	"io/fs"
	"os"
)

// keepOwner does nothing: a new file takes its rights from its folder.
func keepOwner(*os.File, fs.FileInfo) {}
