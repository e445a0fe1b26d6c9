package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// reattachWait is how long after a resume a prompt waits for its tasks' first
// statuses, so that the model gets the results that came meanwhile.
const reattachWait = 2 * time.Second

// resolve returns the function that follows a stored handle.
func resolve(servers *mcp.Set, h session.Handle) (tool.Func, error) {
	if h.Source == mcp.Source {
		return servers.Reattach(h)
	}
	return nil, fmt.Errorf("nothing here can follow a task of the kind %q", h.Source)
}

// follower follows a handle as soon as its server is known. Until then the task
// stays open: it may well be running.
func (s *Session) follower(h session.Handle) tool.Func {
	return func(ctx context.Context, link tool.Call) (tool.Result, error) {
		var (
			follow tool.Func
			why    error
		)
		err := s.await(ctx, func() bool {
			if follow, why = resolve(s.servers, h); why != nil {
				link.Report(session.Progress{State: session.Unreachable, Message: why.Error()})
			}
			return why == nil
		})
		if err != nil {
			return tool.Result{}, fmt.Errorf("task %q may still run on its server: %w", h.TaskID, why)
		}
		return follow(ctx, link)
	}
}

func (s *Session) awaitReattached(ctx context.Context) {
	var since time.Time
	unheard := func() bool {
		for _, c := range s.running {
			if !c.reattached.IsZero() && !c.heard {
				since = c.reattached
				return true
			}
		}
		return false
	}
	var wait bool
	if s.locked(func() { wait = unheard() }); wait {
		ctx, cancel := context.WithDeadline(ctx, since.Add(reattachWait))
		defer cancel()
		_ = s.await(ctx, func() bool { return !unheard() })
	}
}
