package confine

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Isolate makes cmd start in new user and mount namespaces, and with ownNetwork in a new network namespace. It and
// its descendants can then [Start] commands under a masked profile.
func Isolate(cmd *exec.Cmd, ownNetwork bool) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	attr := cmd.SysProcAttr
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	if ownNetwork {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	attr.UidMappings = sameIDs(os.Geteuid(), "/proc/self/uid_map", unix.CAP_SETUID)
	attr.GidMappings = sameIDs(os.Getegid(), "/proc/self/gid_map", unix.CAP_SETGID)
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETPCAP}
	// An overlay copies files with the rights of the process that mounted it.
	attr.AmbientCaps = append(attr.AmbientCaps, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN)
}

// sameIDs maps IDs to themselves. It maps the process's own ID, and for root every ID that it has, so that
// root can still work on other users' files.
func sameIDs(own int, mapFile string, capability uint) []syscall.SysProcIDMap {
	var all []syscall.SysProcIDMap
	if held, err := capabilities(); err == nil && held[0].Effective&(1<<capability) != 0 {
		ranges, _ := os.ReadFile(mapFile) // then there is only its own
		for line := range strings.Lines(string(ranges)) {
			var first, outside, size int
			if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
				all = append(all, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
			}
		}
	}
	if all == nil {
		return []syscall.SysProcIDMap{{ContainerID: own, HostID: own, Size: 1}}
	}
	return all
}

// RaiseLoopback brings up the only interface of a new network namespace.
func RaiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	if err := unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request); err != nil {
		return fmt.Errorf("bring up a private loopback: %w", err)
	}
	return nil
}

// enterNamespaces gives the calling thread its own view of the files.
func enterNamespaces(profile Profile) error {
	dir, err := unix.Getwd()
	if err != nil {
		return err
	}
	flags := unix.CLONE_NEWIPC
	if profile.Network == NoNetwork {
		flags |= unix.CLONE_NEWNET
	}
	if err := unix.Unshare(flags); err != nil {
		return fmt.Errorf("make namespaces: %w", err)
	}
	if inGroup() {
		err = joinMountNamespace(profile)
	} else {
		err = makeMountNamespace(profile)
	}
	if err != nil {
		return err
	}
	return unix.Chdir(dir) // the old working directory is underneath the new mounts
}

func makeMountNamespace(profile Profile) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("make a mount namespace: %w", err)
	}
	if err := mountFiles(profile); err != nil {
		return err
	}
	// The command gets pseudo-terminals of its own, in place of the user's.
	_ = unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666") // or else it gets none
	return nil
}

// fileCapabilities are the capabilities that root keeps. They only affect access to files.
const fileCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID | 1<<unix.CAP_KILL | 1<<unix.CAP_NET_BIND_SERVICE

func capabilities() (sets [2]unix.CapUserData, err error) {
	err = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return sets, err
}

// dropCapabilities cannot be undone, since no_new_privs is set afterwards.
func dropCapabilities(profile Profile) error {
	held, err := capabilities()
	if err != nil {
		return err
	}
	var kept [2]unix.CapUserData
	if os.Geteuid() == 0 {
		kept[0].Permitted = held[0].Permitted & fileCapabilities
		if len(profile.Closed) > 0 { // or root would look into them
			kept[0].Permitted &^= 1 << unix.CAP_DAC_OVERRIDE
		}
		kept[0].Effective = kept[0].Permitted
	}
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &kept[0])
}
