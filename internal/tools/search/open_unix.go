//go:build unix

package search

import (
	"errors"
	"io"
	"io/fs"

	"golang.org/x/sys/unix"
)

// A descriptor is an open file. An [os.File] also registers with the poller and the
// garbage collector, which takes about as long as searching a small file.
type descriptor int

func open(path string) (io.ReadCloser, error) {
	for {
		// O_NONBLOCK avoids blocking if the file has become a pipe.
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err == nil {
			return descriptor(fd), nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

func (d descriptor) Read(into []byte) (int, error) {
	for {
		n, err := unix.Read(int(d), into)
		switch {
		case err == nil && n == 0 && len(into) > 0:
			return 0, io.EOF
		case err == nil || !errors.Is(err, unix.EINTR):
			return max(n, 0), err
		}
	}
}

func (d descriptor) Close() error { return unix.Close(int(d)) }
