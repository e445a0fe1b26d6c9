// Package proc owns child processes: each starts a group of its own, so that
// it can be ended together with all that it started.
package proc

import (
	"cmp"
	"context"
	"os/exec"
	"time"
)

// Grace is the time between the request to stop and the kill.
const Grace = 2 * time.Second

// adopting is set once, by [Adopt], before any group starts.
var adopting bool

// A Group is a running child and its descendants.
type Group struct {
	pid    int
	exited chan struct{}
	// dismissGuard is set by [StartGuarded].
	dismissGuard func()

	// These are set before exited is closed.
	err   error
	empty bool // the leader left no one, so pid may be another group's by now
}

// Start starts cmd as the leader of a new group.
func Start(cmd *exec.Cmd) (*Group, error) {
	Detach(cmd)
	if err := quoteForSystem(cmd); err != nil {
		return nil, err
	}
	// A descendant that left the group could hold cmd's pipes, and Stop, forever.
	cmd.WaitDelay = cmp.Or(cmd.WaitDelay, Grace)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g := &Group{pid: cmd.Process.Pid, exited: make(chan struct{})}
	go func() {
		g.err = cmd.Wait()
		g.empty = !adopting && !alive(g.pid)
		close(g.exited)
	}()
	return g, nil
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
	select {
	case <-g.exited:
		if g.empty {
			return
		}
	default:
	}
	ctx, cancel := context.WithTimeout(ctx, Grace)
	defer cancel()
	terminate(g.pid)
	// There is no way to wait for processes that are not our children.
	check := time.NewTicker(10 * time.Millisecond)
	defer check.Stop()
	for alive(g.pid) {
		select {
		case <-check.C:
		case <-ctx.Done():
			kill(g.pid)
			<-g.exited
			return
		}
	}
	<-g.exited
}
