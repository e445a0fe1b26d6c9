package proc

import (
	"bytes"
	"fmt"
	"os"
	"os/signal"
	"strconv"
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
				if p.zombie && p.parent == os.Getpid() && pid != g.pid {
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
		return !g.empty && alive(g.pid)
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

// strays returns the living processes that a signal to the group would miss,
// such as those under timeout(1), and whether any of the family lives.
func strays(leader int) (pids []int, alive bool) {
	all := processes()
	if len(all) == 0 { // /proc is not mounted
		return nil, syscall.Kill(-leader, 0) == nil
	}
	for pid, p := range all {
		if !p.zombie && (p.session == leader || adopting && descends(all, pid, os.Getpid())) {
			if alive = true; p.group != leader {
				pids = append(pids, pid)
			}
		}
	}
	return pids, alive
}

func descends(all map[int]process, pid, ancestor int) bool {
	for range len(all) { // the table is no snapshot, so it may have a cycle
		if pid = all[pid].parent; pid == ancestor || pid == 0 {
			break
		}
	}
	return pid == ancestor
}

type process struct {
	zombie                 bool
	parent, group, session int
}

func processes() map[int]process {
	all := map[int]process{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		var (
			p     process
			state string
		)
		afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
		if _, err := fmt.Sscan(string(afterName), &state, &p.parent, &p.group, &p.session); err == nil {
			p.zombie = state == "Z"
			all[pid] = p
		}
	}
	return all
}
