package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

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
	steps := []struct {
		what  string
		paths []string
		do    func(path string) error
	}{
		{"open", paths.Outermost(profile.Writable), openForWriting}, // few, as no file can be renamed between mounts
		{"pin", slices.Sorted(slices.Values(profile.Pinned)), bindToItself},
		{"protect", paths.Outermost(profile.ReadOnly), closeForWriting},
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
	if abi() < abiSockets && profile.Network != AllNetworks {
		profile.Hidden = slices.Concat(profile.Hidden, knownSockets())
	}
	return mountLayers(layersOf(profile))
}

// knownSockets returns the sockets to hide on a kernel whose Landlock cannot refuse a Unix socket.
// Those in the home folder, in /tmp and in the user's runtime folder are hidden with these.
func knownSockets() []string {
	sockets, _ := filepath.Glob("/run/*.sock*") // the pattern is good
	return append(sockets, "/run/dbus", "/run/docker", "/run/podman", "/run/containerd", "/run/libvirt", "/run/postgresql", "/run/mysqld",
		"/run/redis", "/run/screen", "/run/systemd/private", "/var/snap/lxd", "/var/lib/incus", os.Getenv("SSH_AUTH_SOCK"))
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
