package host

import (
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/belay/belay/internal/sockets"
)

const (
	folderPrefix = "belay-host-"
	socketName   = "socket"
	// touchEvery is how often a host marks its folder as in use, for other hosts and for whatever cleans /tmp by age.
	touchEvery = 30 * time.Second
)

// A socket is where a host takes clients. It has a folder to itself.
type socket struct {
	listener *net.UnixListener
	touched  time.Time
}

// listen makes a socket in a new folder that only the user can enter. The state folder would not do, since
// it may be on NFS or have too long a path. Nor would the user's runtime folder, which is removed at the
// last logout.
func listen() (*socket, error) {
	dir, err := os.MkdirTemp(sharedTemp(), folderPrefix)
	if err != nil {
		if dir, err = os.MkdirTemp("", folderPrefix); err != nil {
			return nil, err
		}
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(dir, socketName)})
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return &socket{listener, time.Now()}, nil
}

// sharedTemp avoids $TMPDIR, which some shells remove when they exit.
func sharedTemp() string {
	if runtime.GOOS == "windows" {
		return os.TempDir()
	}
	return "/tmp"
}

func (s *socket) path() string { return s.listener.Addr().String() }

func (s *socket) close() {
	_ = s.listener.Close() // which removes the socket
	_ = os.Remove(filepath.Dir(s.path()))
}

func (s *socket) touchIfDue() {
	if now := time.Now(); now.Sub(s.touched) >= touchEvery {
		s.touched = now
		_ = os.Chtimes(filepath.Dir(s.path()), now, now)
	}
}

// replaceIfGone returns a new socket if this one has been removed, as by a cleaning of /tmp, or else nil.
// The new one has another name, since someone else may have taken the old.
func (s *socket) replaceIfGone() *socket {
	if _, err := os.Lstat(s.path()); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return nil
	}
	fresh, err := listen()
	if err != nil {
		slog.Debug("the host's socket has gone, and the next check tries again to make one", "error", err)
		return nil
	}
	s.close()
	return fresh
}

// removeDeadSockets tidies up after hosts that were killed. Other users' folders cannot be entered.
func removeDeadSockets() {
	folders, _ := filepath.Glob(filepath.Join(sharedTemp(), folderPrefix+"*"))
	for _, folder := range folders {
		if info, err := os.Lstat(folder); err == nil && info.IsDir() && time.Since(info.ModTime()) > 2*touchEvery {
			sockets.RemoveDead(filepath.Join(folder, socketName))
			_ = os.Remove(folder) // if it is empty
		}
	}
}
