// Package proc starts and stops child processes. Each child leads a process group of its own, so it can be
// stopped together with everything that it started.
//
// No unrelated process is ever signalled. A group's ID is used only until its leader is reaped, since the
// system may then reuse the ID. After that each process is signalled singly, and only if it is certain to
// belong to the group.
package proc

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// adopting is set once, by [Adopt], before any group starts.
var adopting bool

// A Group is a running child and its descendants.
type Group struct {
	leader int
	exited chan struct{}
	// err is set before exited is closed.
	err error
	// dismissGuard is set by [StartGuarded].
	dismissGuard func()

	// mu guards id. The leader is not reaped until id.Exited is set.
	mu sync.Mutex
	id identity
}

// Start starts cmd as the leader of a new group.
func Start(cmd *exec.Cmd) (*Group, error) { return StartRecorded(cmd, io.Discard) }

// StartRecorded is [Start], and writes to record what [StopRecorded] needs to end the
// group if this process dies. Its last write comes before [Group.Exited] is closed.
func StartRecorded(cmd *exec.Cmd, record io.Writer) (*Group, error) {
	Detach(cmd)
	if err := quoteForSystem(cmd); err != nil {
		return nil, err
	}
	// Without a delay, a descendant that left the group could hold cmd's pipes open, and block Stop
	// forever.
	cmd.WaitDelay = cmp.Or(cmd.WaitDelay, Grace)
	g := &Group{exited: make(chan struct{}), id: identity{System: thisSystem()}}
	if adopting {
		g.id.Mark = markDescendants()
		g.id.writeTo(record) // first, so that no process runs unrecorded
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g.leader = cmd.Process.Pid
	g.id.Leader, g.id.Owned = g.leader, now()
	g.id.writeTo(record)
	go func() {
		awaitExit(g.leader)
		g.noteExit(record)
		g.err = cmd.Wait()
		close(g.exited)
	}()
	return g, nil
}

func (g *Group) noteExit(record io.Writer) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.id.Exited, g.id.Owned = true, now()
	g.id.writeTo(record)
}

// Exited is closed when the leader has exited. Its descendants may live on.
func (g *Group) Exited() <-chan struct{} { return g.exited }

// Wait returns how the leader exited.
func (g *Group) Wait() error {
	<-g.exited
	return g.err
}

// Stop asks the group to end, and kills what is left of it after [Grace] or
// when ctx ends.
func (g *Group) Stop(ctx context.Context) {
	if g.dismissGuard != nil {
		defer g.dismissGuard()
	}
	stop(ctx, g)
	<-g.exited
}

func (g *Group) alive() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.id.Exited || len(g.members()) > 0
}

func (g *Group) signal(sig syscall.Signal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	rest := g.members()
	if !g.id.Exited {
		signalGroup(g.leader, sig)
		// The group signal misses descendants in other process groups, such as under timeout(1).
		maps.DeleteFunc(rest, func(_ int, p process) bool { return p.group == g.leader })
	}
	rest.signal(sig)
}

// members returns the group's living processes. Its caller holds g.mu.
func (g *Group) members() table {
	if !adopting {
		return g.id.members()
	}
	all := processes()
	return all.living(func(pid int, _ process) bool { return all.descends(pid, os.Getpid()) })
}
