package testkit

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// A Running is a process that the world has started, by itself or through belay.
type Running struct {
	PID, Parent int
	Args        []string
}

// IsHost reports whether it is a host.
func (r Running) IsHost() bool { return len(r.Args) > 1 && r.Args[1] == "host" }

// Running returns the processes with the world's home, orphans included. It needs
// Linux's /proc, and finds none without it.
func (w *World) Running() (found []Running) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		read := func(name string) string {
			text, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), name)) // it may have gone, or be another user's
			return string(text)
		}
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !slices.ContainsFunc(strings.Split(read("environ"), "\x00"), w.namesHome) {
			continue
		}
		r := Running{PID: pid, Args: strings.Split(read("cmdline"), "\x00")}
		_, parent, _ := strings.Cut(read("status"), "\nPPid:")
		_, _ = fmt.Sscan(parent, &r.Parent)
		found = append(found, r)
	}
	return found
}

func (w *World) namesHome(variable string) bool {
	return variable == "HOME="+w.Home || variable == "BELAY_HOME="+w.Home
}

// AwaitNoProcess waits until all that the world has started has exited by itself.
func (w *World) AwaitNoProcess() error {
	if err := Until("every process to exit", func() bool { return len(w.Running()) == 0 }); err != nil {
		return fmt.Errorf("%w: %v", err, w.Running())
	}
	return nil
}

// PowerCut kills all that the world has started, at one moment, so that none sees another end.
func (w *World) PowerCut() error {
	frozen := map[int]bool{}
	for more := true; more; { // one may have forked meanwhile
		more = false
		for _, r := range w.Running() {
			if !frozen[r.PID] {
				freeze(r.PID)
				frozen[r.PID], more = true, true
			}
		}
	}
	hosts := w.hostSockets()
	for pid := range frozen {
		signal(pid, os.Kill)
	}
	if err := w.AwaitNoProcess(); err != nil {
		return err
	}
	return Until("the hosts to end", func() bool { return !slices.ContainsFunc(hosts, HostInfo.listens) })
}

// hostSockets returns the hosts that hold a session, or did when they were killed.
func (w *World) hostSockets() (all []HostInfo) {
	locks, _ := filepath.Glob(filepath.Join(w.Home, "locks", "*.holder"))
	for _, lock := range locks {
		if h := readHost(lock); h.PID != 0 {
			all = append(all, h)
		}
	}
	return all
}

// A HostInfo is what a session's lock file says of the host that holds it.
type HostInfo struct {
	PID      int
	Socket   string
	Activity string
}

// HostOf returns what a session's lock says of its host. Without one, that is the zero value.
func (w *World) HostOf(sessionID string) HostInfo {
	return readHost(filepath.Join(w.Home, "locks", sessionID+".holder"))
}

func readHost(path string) (h HostInfo) {
	data, _ := os.ReadFile(path) // a free session has no such file
	if json.Unmarshal(data, &h) != nil || h.Socket == "" {
		return HostInfo{}
	}
	return h
}

func (h HostInfo) listens() bool {
	conn, err := net.Dial("unix", h.Socket)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// Kill ends the host as kill -9 does, and waits until it is gone.
func (h HostInfo) Kill() error {
	if h.PID == 0 {
		return errors.New("no host holds the session")
	}
	signal(h.PID, os.Kill)
	return Until("the host to end", func() bool { return !h.listens() })
}

// signal sends a signal, and ignores a process that has exited.
func signal(pid int, sig os.Signal) {
	p, err := os.FindProcess(pid)
	if err != nil {
		return
	}
	if p.Signal(sig) != nil {
		_ = p.Kill() // Windows has no other signal
	}
	_ = p.Release()
}

// hosts returns the PIDs of the world's hosts. Without /proc, it finds those that hold a session.
func (w *World) hosts() (pids []int) {
	for _, r := range w.Running() {
		if r.IsHost() {
			pids = append(pids, r.PID)
		}
	}
	for _, h := range w.hostSockets() {
		if !slices.Contains(pids, h.PID) && h.listens() {
			pids = append(pids, h.PID)
		}
	}
	return pids
}

// endOrphans lets the hosts remove their sockets, and then kills whatever is left.
func (w *World) endOrphans() error {
	err := Until("the hosts to exit", func() bool {
		hosts := w.hosts()
		for _, pid := range hosts {
			signal(pid, syscall.SIGTERM)
		}
		return len(hosts) == 0
	})
	for _, r := range w.Running() {
		signal(r.PID, os.Kill)
	}
	return err
}

// Quit kills the editor's belay with its process group and its descendants, as editors do.
func (w *World) Quit(e *Editor) error {
	tree, all := []int{e.PID()}, w.Running()
	for i := 0; i < len(tree); i++ {
		for _, r := range all {
			if r.Parent == tree[i] {
				tree = append(tree, r.PID)
			}
		}
	}
	if !e.exited() {
		killGroup(e.PID())
	}
	for _, pid := range tree[1:] {
		signal(pid, os.Kill)
	}
	e.ReadOn()
	return e.Kill()
}
