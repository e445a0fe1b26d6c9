package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/belay/belay/internal/paths"
)

// mountFiles makes all files read-only, which also blocks what Landlock does not, such as chmod. It then
// makes the writable folders writable again, and protects the exceptions in them.
func mountFiles(profile Profile) error {
	everything := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, everything); err != nil {
		return fmt.Errorf("make the files read-only: %w", err)
	}
	hidden := profile.Hidden
	if abi() < abiSockets && profile.Network != AllNetworks {
		hidden = slices.Concat(hidden, knownSockets())
	}
	steps := []struct {
		what  string
		paths []string
		do    func(path string) error
	}{
		{"open", outermost(profile.Writable), openForWriting},
		{"pin", slices.Sorted(slices.Values(profile.Pinned)), bindToItself},
		{"protect", outermost(profile.ReadOnly), closeForWriting},
		{"hide", deepestFirst(hidden), func(path string) error { return hide(path, profile.Shown) }},
	}
	for _, step := range steps {
		for _, path := range step.paths {
			// A path that is missing, or out of the user's reach, needs no mount.
			if _, err := os.Stat(path); err != nil {
				continue
			}
			if err := step.do(path); err != nil && !errors.Is(err, unix.ENOENT) {
				return fmt.Errorf("%s %s: %w", step.what, path, err)
			}
		}
	}
	return nil
}

// knownSockets returns the sockets to hide on a kernel whose Landlock cannot refuse a Unix socket.
func knownSockets() []string {
	uid := strconv.Itoa(os.Getuid())
	sockets, _ := filepath.Glob("/tmp/belay-host-*") // the pattern is good
	return append(sockets, "/run/user/"+uid, "/run/dbus", "/run/docker.sock", "/run/podman", "/run/containerd", "/run/postgresql",
		"/run/mysqld", "/tmp/.X11-unix", "/tmp/tmux-"+uid, os.Getenv("SSH_AUTH_SOCK"))
}

// outermost leaves out the paths that lie within another. A file cannot be renamed
// from one mount to the next, so there should be few.
func outermost(all []string) (kept []string) {
	for _, path := range slices.Sorted(slices.Values(all)) {
		if _, covered := paths.Containing(kept, path); !covered {
			kept = append(kept, path)
		}
	}
	return kept
}

func deepestFirst(all []string) []string {
	sorted := slices.Compact(slices.Sorted(slices.Values(all)))
	slices.Reverse(sorted)
	return sorted
}

func bindToItself(path string) error { return unix.Mount(path, path, "", unix.MS_BIND|unix.MS_REC, "") }

func openForWriting(path string) error {
	if err := bindToItself(path); err != nil {
		return err
	}
	open := &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}
	if unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_RECURSIVE, open) != nil {
		// This fails if a mount here or below is read-only for the user too, and it then stays so.
		_ = unix.MountSetattr(unix.AT_FDCWD, path, 0, open)
	}
	return nil
}

func closeForWriting(path string) error {
	if err := bindToItself(path); err != nil {
		return err
	}
	return unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

// hide mounts over a path. A file gets a device that no one may open, so that reading fails for root too.
// A folder gets an empty one.
func hide(path string, shown []string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	closed := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV}
	if !info.IsDir() {
		if err := unix.Mount("/dev/null", path, "", unix.MS_BIND, ""); err != nil {
			return err
		}
		return unix.MountSetattr(unix.AT_FDCWD, path, 0, closed)
	}
	var exceptions []exception
	for _, inner := range outermost(slices.DeleteFunc(slices.Clone(shown), func(s string) bool { return s == path || !paths.Within(path, s) })) {
		if e, err := takeOut(inner); err == nil { // else it stays hidden
			defer func() { _ = unix.Close(e.tree) }()
			exceptions = append(exceptions, e)
		}
	}
	if err := unix.Mount("tmpfs", path, "tmpfs", 0, "mode=755"); err != nil {
		return err
	}
	for _, e := range exceptions {
		if err := e.putBack(); err != nil {
			return err
		}
	}
	return unix.MountSetattr(unix.AT_FDCWD, path, 0, closed)
}

// An exception is a path that stays visible inside a hidden folder.
type exception struct {
	path  string
	isDir bool
	tree  int // a copy of its mounts
}

func takeOut(path string) (exception, error) {
	info, err := os.Stat(path)
	if err != nil {
		return exception{}, err
	}
	tree, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	return exception{path, info.IsDir(), tree}, err
}

func (e exception) putBack() error {
	var err error
	if e.isDir {
		err = os.MkdirAll(e.path, 0o755)
	} else if err = os.MkdirAll(filepath.Dir(e.path), 0o755); err == nil {
		err = os.WriteFile(e.path, nil, 0o600)
	}
	if err != nil {
		return err
	}
	return unix.MoveMount(e.tree, "", unix.AT_FDCWD, e.path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// mountTerminals gives the command pseudo-terminals of its own, in place of the user's.
func mountTerminals() bool {
	return unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666") == nil
}
