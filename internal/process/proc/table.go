package proc

import (
	"os"
	"syscall"
)

// An instant is a reading of the clock that the system uses for process start times.
type instant int64

// A process is one row of the system's process table.
type process struct {
	zombie                 bool
	parent, group, session int
	// started is zero if the system does not tell.
	started instant
}

// A table holds processes by their IDs. It is no snapshot: they come and go while it is read.
type table map[int]process

// descends reports whether pid is a child of ancestor, or below one.
func (t table) descends(pid, ancestor int) bool {
	for range len(t) { // the table may have a cycle
		pid = t[pid].parent
		if pid == ancestor || pid == 0 {
			break
		}
	}
	return pid == ancestor
}

// living returns the processes that match, without zombies and this process.
func (t table) living(matches func(pid int, p process) bool) table {
	found := table{}
	for pid, p := range t {
		if !p.zombie && pid != os.Getpid() && matches(pid, p) {
			found[pid] = p
		}
	}
	return found
}

// signal skips a process that has reused one of the IDs since the table was read.
func (t table) signal(sig syscall.Signal) {
	for pid, p := range t {
		// On Linux the handle is a pidfd, so the process that is checked gets the signal.
		handle, err := os.FindProcess(pid)
		if err != nil {
			continue
		}
		if current, ok := lookUp(pid); ok && current.started == p.started {
			_ = handle.Signal(sig) // it may have exited meanwhile
		}
		_ = handle.Release()
	}
}
