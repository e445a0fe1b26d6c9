package proc

import (
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Adopt makes this process the parent of every orphan among its descendants,
// and makes all of them count as members of its group, however they left it.
// It is for a process that runs one group at a time, and lasts as long as the process.
func Adopt() {
	adopting = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil
}

// reapDelay spares the reading of /proc when the exit is the leader's own, and done follows.
const reapDelay = 20 * time.Millisecond

// Reap collects the orphans that [Adopt] brought as they exit, until done is closed.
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
		// Each orphan is our child or below one, and asking is much quicker than reading /proc.
		if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return err == nil
		}
	}
}

// tie ends an adopted group's leader with this process, which alone can stop it.
func tie(attr *syscall.SysProcAttr) {
	if adopting {
		attr.Pdeathsig = syscall.SIGKILL
	}
}

// markDescendants gives this process a new random mark, which whatever it starts from now
// on inherits. It returns zero if it cannot.
//
// The mark is the soft limit on file locks, which Linux stores and does not enforce.
// Unlike an environment variable, it lasts through env -i and a change of the process's
// title, and no client passes it on to a server.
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
