//go:build linux || darwin

package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// attributes are what a file has besides its content.
type attributes struct {
	mode     fs.FileMode
	uid, gid uint32
	// extended holds the extended attributes by name. On Linux the ACL is one of them.
	extended map[string]string
	// uncopied is compared and never set, so a file that has any is written in place.
	uncopied uncopiedAttributes
}

// replaceKeepingAttributes replaces the file with a new one that has its attributes.
func replaceKeepingAttributes(root *os.Root, name string, content io.ReadSeeker, sync bool) error {
	// O_NONBLOCK is for a pipe that has just taken the file's place.
	old, err := root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer old.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(old.Fd()), &stat); err != nil {
		return err
	}
	want, err := attributesOf(old)
	if err != nil || stat.Nlink > 1 {
		return errWouldLose
	}
	// The new file is private until it has the old one's mode.
	return replaceWith(root, name, 0o600, content, sync, func(out *os.File) error {
		want.applyTo(out)
		if got, err := attributesOf(out); err != nil || !got.equal(want) {
			return errWouldLose
		}
		return nil
	})
}

// keepAttributes returns a function that restores what a write clears, as far as this user may: the setuid
// and setgid bits, and capabilities.
func keepAttributes(f *os.File) (restore func()) {
	before, err := attributesOf(f)
	return func() {
		if err == nil {
			before.applyTo(f)
		}
	}
}

func (a attributes) equal(b attributes) bool {
	return a.mode == b.mode && a.uid == b.uid && a.gid == b.gid && a.uncopied == b.uncopied && maps.Equal(a.extended, b.extended)
}

// applyTo sets what it can, and ignores errors. The mode comes last, since a change of
// the owner or of the ACL changes it.
func (a attributes) applyTo(f *os.File) {
	has, err := attributesOf(f)
	if err != nil || has.equal(a) {
		return
	}
	if has.uid != a.uid || has.gid != a.gid {
		_ = f.Chown(int(a.uid), int(a.gid))
	}
	fd := int(f.Fd())
	for name := range has.extended {
		if _, wanted := a.extended[name]; !wanted { // such as the folder's default ACL
			_ = unix.Fremovexattr(fd, name)
		}
	}
	for name, value := range a.extended {
		if current, ok := has.extended[name]; !ok || current != value {
			_ = unix.Fsetxattr(fd, name, []byte(value), 0)
		}
	}
	_ = f.Chmod(a.mode)
}

func attributesOf(f *os.File) (attributes, error) {
	info, err := f.Stat()
	if err != nil {
		return attributes{}, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	a := attributes{mode: info.Mode(), uid: stat.Uid, gid: stat.Gid}
	if a.extended, err = extendedAttributesOf(int(f.Fd())); err != nil {
		return attributes{}, err
	}
	a.uncopied, err = uncopiedAttributesOf(int(f.Fd()))
	return a, err
}

func extendedAttributesOf(fd int) (map[string]string, error) {
	names, err := readSized(func(buffer []byte) (int, error) { return unix.Flistxattr(fd, buffer) })
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	all := map[string]string{}
	for name := range strings.SplitSeq(names, "\x00") {
		if name == "" || keptBySystem(name) {
			continue
		}
		if all[name], err = readSized(func(buffer []byte) (int, error) { return unix.Fgetxattr(fd, name, buffer) }); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// readSized calls read twice: without a buffer for the size, and then for the value.
func readSized(read func(buffer []byte) (int, error)) (string, error) {
	size, err := read(nil)
	if err != nil || size == 0 {
		return "", err
	}
	buffer := make([]byte, size)
	if size, err = read(buffer); err != nil {
		return "", err
	}
	return string(buffer[:size]), nil
}
