package checkpoint

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Lstat does not follow a link. Here the time of the last write stands in for the inode's.
func Lstat(path string) (Stat, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return Stat{}, err
	}
	at := info.ModTime().UnixNano()
	s := Stat{Kind: specialFile, Mode: info.Mode().Perm(), Size: info.Size(), Modified: at, Changed: at}
	switch {
	case info.Mode().IsRegular():
		s.Kind = File
	case info.IsDir():
		s.Kind = Folder
	case info.Mode()&fs.ModeSymlink != 0:
		s.Kind, s.Mode = Link, 0
	}
	return s, nil
}

type folderHandle struct{ path string }

func openFolder(path string) (folderHandle, error) { return folderHandle{path}, nil }

func (f folderHandle) close() {}

func (f folderHandle) lstat(name string) (Stat, error) { return Lstat(filepath.Join(f.path, name)) }

// HasHardLinks reports whether a file has further hard links.
func HasHardLinks(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	var info syscall.ByHandleFileInformation
	return syscall.GetFileInformationByHandle(syscall.Handle(file.Fd()), &info) != nil || info.NumberOfLinks > 1
}
