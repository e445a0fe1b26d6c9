package proc

import (
	"time"

	"golang.org/x/sys/unix"
)

func now() instant { return instant(time.Now().UnixMicro()) }

// systemID differs on another machine, and after a reboot.
func systemID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

func processes() table {
	all := table{}
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range rows {
		all[int(rows[i].Proc.P_pid)] = processOf(&rows[i])
	}
	return all
}

func lookUp(pid int) (process, bool) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return processOf(row), true
}

func processOf(row *unix.KinfoProc) process {
	const zombie = 5                               // SZOMB of sys/proc.h
	session, _ := unix.Getsid(int(row.Proc.P_pid)) // it fails for a zombie
	return process{
		zombie:  row.Proc.P_stat == zombie,
		parent:  int(row.Eproc.Ppid),
		group:   int(row.Eproc.Pgid),
		session: session,
		started: instant(time.Unix(row.Proc.P_starttime.Unix()).UnixMicro()),
	}
}
