package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// clockTick is the unit of the times in /proc.
const clockTick = 10 * time.Millisecond

func now() instant {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &t) // every Linux that Go runs on has it
	return instant(time.Duration(t.Nano()) / clockTick)
}

// systemID differs wherever process IDs or instants mean something else: on another
// machine, after a reboot, in another container.
func systemID() string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	pids, _ := os.Readlink("/proc/self/ns/pid")
	clock, _ := os.Readlink("/proc/self/ns/time")
	return strings.TrimSpace(string(boot)) + " " + pids + " " + clock
}

// processes returns nothing if /proc is missing, or has the IDs of another PID namespace.
func processes() table {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil
	}
	all := table{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if p, ok := lookUp(pid); ok {
			all[pid] = p
		}
	}
	return all
}

func lookUp(pid int) (process, bool) {
	// These are the places of the fields after the name; see proc_pid_stat(5).
	const state, parent, group, session, started = 0, 1, 2, 3, 19
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= started {
		return process{}, false
	}
	p := process{zombie: fields[state] == "Z"}
	p.parent, _ = strconv.Atoi(fields[parent])
	p.group, _ = strconv.Atoi(fields[group])
	p.session, _ = strconv.Atoi(fields[session])
	ticks, err := strconv.ParseInt(fields[started], 10, 64)
	p.started = instant(ticks)
	return p, err == nil
}
