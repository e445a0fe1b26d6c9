//go:build unix

package checkpoint

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Lstat does not follow a link.
func Lstat(path string) (Stat, error) { return statAt(unix.AT_FDCWD, path) }

// A folderHandle is an open folder. It saves the kernel from resolving the folder's path for each
// file in it.
type folderHandle struct {
	fd   int
	path string
}

func openFolder(path string) (folderHandle, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	return folderHandle{fd, path}, os.NewSyscallError("open", err)
}

func (f folderHandle) close() { _ = unix.Close(f.fd) }

func (f folderHandle) lstat(name string) (Stat, error) { return statAt(f.fd, name) }

func statAt(fd int, name string) (Stat, error) {
	var sys unix.Stat_t
	if err := unix.Fstatat(fd, name, &sys, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return Stat{}, &fs.PathError{Op: "lstat", Path: name, Err: err}
	}
	s := Stat{Kind: specialFile, Mode: fs.FileMode(sys.Mode) & fs.ModePerm, Size: sys.Size, Modified: sys.Mtim.Nano(), Changed: sys.Ctim.Nano(), Inode: sys.Ino}
	s.Owner, s.Group = sys.Uid, sys.Gid
	if sys.Mode&unix.S_ISUID != 0 {
		s.Mode |= fs.ModeSetuid
	}
	if sys.Mode&unix.S_ISGID != 0 {
		s.Mode |= fs.ModeSetgid
	}
	if sys.Mode&unix.S_ISVTX != 0 {
		s.Mode |= fs.ModeSticky
	}
	switch sys.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		s.Kind = File
	case unix.S_IFDIR:
		s.Kind = Folder
	case unix.S_IFLNK:
		s.Kind, s.Mode = Link, 0
	}
	return s, nil
}

// HasHardLinks reports whether a file has further hard links.
func HasHardLinks(path string) bool {
	var sys unix.Stat_t
	return unix.Lstat(path, &sys) != nil || sys.Nlink > 1
}
