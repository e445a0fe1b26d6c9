package worktree

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
)

// A fingerprint stands for what a path holds on disk: a file's bytes and whether it is executable, or a
// link's target.
type fingerprint string

// nothing is the fingerprint of a path that is missing, is a folder, or lies behind a link.
const nothing fingerprint = ""

func fingerprintOf(root *os.Root, name string) (fingerprint, error) {
	info, err := lstat(root, name)
	switch {
	case err != nil || info == nil || info.IsDir():
		return nothing, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := root.Readlink(name)
		return fingerprint(fmt.Sprintf("link %x", sha256.Sum256([]byte(target)))), err
	case !info.Mode().IsRegular():
		return nothing, fmt.Errorf("%s is not a regular file", quote(name))
	}
	file, err := root.Open(name)
	if err != nil {
		return nothing, err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fingerprint(fmt.Sprintf("file %t %x", isExecutable(info.Mode()), sum.Sum(nil))), err
}

func isExecutable(mode fs.FileMode) bool { return mode&0o100 != 0 }

// lstat returns nil for a path that is missing. Like git, it follows no link on the way there.
func lstat(root *os.Root, name string) (fs.FileInfo, error) {
	if above := path.Dir(name); above != "." {
		if info, err := lstat(root, above); info == nil || !info.IsDir() {
			return nil, err
		}
	}
	info, err := root.Lstat(name)
	if os.IsNotExist(err) {
		return nil, nil
	}
	return info, err
}
