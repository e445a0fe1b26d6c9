// Package launcher starts a runner or a host outside belay's process tree. A launcher is
// this same program: it starts the other process and exits. That leaves an orphan, which
// an editor that kills all of belay's descendants does not find.
//
// It is a package of its own so that it imports only os, and what os imports. Go then runs its init before
// those of the large libraries; inside package proc, each launch would take 6 ms more.
package launcher

import "os"

// Marker is the first argument of a launcher. The others are the arguments
// of the process that it starts.
const Marker = "--belay-launcher"

func init() {
	if len(os.Args) < 3 || os.Args[1] != Marker {
		return
	}
	self := Self()
	inherit := &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}}
	if _, err := os.StartProcess(self, append([]string{self}, os.Args[2:]...), inherit); err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// Self returns the path by which this program can be started again.
func Self() string {
	self, err := os.Executable()
	if _, gone := os.Stat(self); err == nil && gone == nil {
		return self
	}
	if copied := own.path(); copied != "" { // an upgrade has removed the file
		return copied
	}
	return "/proc/self/exe"
}
