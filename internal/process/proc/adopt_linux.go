package proc

import (
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Adopt makes this process a subreaper for the rest of its life: it becomes the parent of every orphan
// among its descendants. They all count as members of its group, even those that left the process group.
// It is for a process that runs only one group.
func Adopt() {
	adopting = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil
}

// reapDelay avoids reading /proc when the child that exited is the leader, and done is about to close.
const reapDelay = 20 * time.Millisecond

// Reap reaps adopted orphans as they exit, until done is closed.
func (g *Group) Reap(done <-chan struct{}) {
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	defer signal.Stop(exits)
	for {
		select {
		case <-exits:
			select {
			case <-time.After(reapDelay):
			case <-done:
				return
			}
			for pid, p := range processes() {
				if p.zombie && p.parent == os.Getpid() && pid != g.leader {
					_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
				}
			}
		case <-done:
			return
		}
	}
}

// HasOrphans reports whether a leader that has exited has left processes running.
func (g *Group) HasOrphans() bool {
	if !adopting {
		return g.alive()
	}
	for {
		// Each orphan is our child or a descendant of one, and wait4 is much quicker than reading /proc.
		if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return err == nil
		}
	}
}

// killWithParent makes an adopted group's leader die with this process, which is the only one that can
// stop it.
func killWithParent(attr *syscall.SysProcAttr) {
	if adopting {
		attr.Pdeathsig = syscall.SIGKILL
	}
}

// markDescendants gives this process a new random mark, which every process that it starts from now on
// inherits. It returns zero if it cannot.
//
// The mark is the soft limit on file locks, which Linux stores and does not enforce. Unlike an environment
// variable, it survives env -i and a change of the process's title, and no client passes it on to a
// server.
func markDescendants() uint64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) != nil {
		return 0
	}
	limit.Cur = 1<<62 | rand.Uint64N(1<<62)
	if unix.Setrlimit(unix.RLIMIT_LOCKS, &limit) != nil {
		return 0
	}
	return limit.Cur
}

func hasMark(pid int, mark uint64) bool {
	var limit unix.Rlimit
	return unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur == mark
}
