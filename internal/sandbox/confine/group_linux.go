package confine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

// A Group starts runners whose commands can signal each other, and no one else. So one command can stop the
// server that an earlier one has left running.
//
// Its runners share a Landlock domain. Unless that domain has a rule about files, no command could move a
// file between folders; and with such a rule, no runner can mount. So each runner has a socket, through which
// a thread outside the domain makes its mounts.
type Group struct {
	starts  chan *exec.Cmd
	started chan error
}

// groupVariable tells a runner that it has the socket, as its first file after stderr.
const (
	groupVariable = "BELAY_SANDBOX_GROUP"
	groupSocket   = 3
)

func inGroup() bool { return os.Getenv(groupVariable) != "" }

// NewGroup is for a process that [Isolate] has started. The group lasts as long as the process.
func NewGroup() *Group {
	g := &Group{starts: make(chan *exec.Cmd), started: make(chan error)}
	go func() {
		runtime.LockOSThread() // a domain is a thread's
		failure := limitSignals()
		for cmd := range g.starts {
			if failure != nil {
				g.started <- fmt.Errorf("limit signals: %w", failure)
			} else {
				g.started <- cmd.Start()
			}
		}
	}()
	return g
}

func limitSignals() error {
	if abi() < abiScopes {
		return nil
	}
	rules, err := newRuleset(unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER, Scoped: unix.LANDLOCK_SCOPE_SIGNAL})
	if err != nil {
		return err
	}
	rules.allow("/", unix.LANDLOCK_ACCESS_FS_REFER)
	return rules.enforce()
}

// Start starts a runner. Calls must not overlap.
func (g *Group) Start(cmd *exec.Cmd) error {
	// A belay of the last release starts this process without the right to join a mount namespace.
	if held, err := capabilities(); err == nil && held[0].Effective&(1<<unix.CAP_SYS_CHROOT) == 0 {
		return cmd.Start()
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	theirs := os.NewFile(uintptr(pair[1]), "mounts")
	defer theirs.Close()
	go serveMounts(os.NewFile(uintptr(pair[0]), "mounts")) // it ends with the runner, at the latest
	cmd.Env, cmd.ExtraFiles = append(cmd.Environ(), groupVariable+"=1"), []*os.File{theirs}
	g.starts <- cmd
	return <-g.started
}

// serveMounts reads one profile. It answers with a mount namespace, or else with the text of an error.
func serveMounts(socket *os.File) {
	runtime.LockOSThread() // the thread, which is in the new namespace, ends with this function
	defer socket.Close()
	var profile Profile
	if json.NewDecoder(socket).Decode(&profile) != nil {
		return
	}
	var namespace *os.File
	err := makeMountNamespace(profile)
	if err == nil {
		namespace, err = os.Open("/proc/thread-self/ns/mnt")
	}
	if err != nil {
		_, _ = socket.WriteString(err.Error()) // the runner may have gone
		return
	}
	defer namespace.Close()
	_ = unix.Sendmsg(int(socket.Fd()), []byte{0}, unix.UnixRights(int(namespace.Fd())), nil, unix.MSG_NOSIGNAL) // the same
}

// joinMountNamespace is [makeMountNamespace] for a runner in a group.
func joinMountNamespace(profile Profile) error {
	socket := os.NewFile(groupSocket, "mounts")
	defer socket.Close()
	if err := json.NewEncoder(socket).Encode(profile); err != nil {
		return err
	}
	const fdSize = 4
	text, control := make([]byte, 8<<10), make([]byte, unix.CmsgSpace(fdSize))
	n, controlSize, _, _, err := unix.Recvmsg(groupSocket, text, control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return err
	}
	messages, _ := unix.ParseSocketControlMessage(control[:controlSize]) // then there is no namespace
	if len(messages) == 0 {
		return errors.New(cmp.Or(string(text[:n]), "the sandbox's process has ended"))
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fds[0]) }()
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return err
	}
	return unix.Setns(fds[0], unix.CLONE_NEWNS)
}
