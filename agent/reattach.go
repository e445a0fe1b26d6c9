package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// reattachWait is how long the first prompt after a resume waits for its tasks'
// first statuses, so that the model gets the results that came meanwhile.
const reattachWait = 2 * time.Second

// resolve returns the function that follows a stored handle.
func resolve(servers *mcp.Set, folder string, h session.Handle) (tool.Func, error) {
	switch h.Source {
	case mcp.Source:
		return servers.Reattach(h)
	case coding.ShellSource:
		return coding.Reattach(folder, h), nil
	}
	return nil, fmt.Errorf("a task of the kind %q goes on only when its session is opened", h.Source)
}

func (s *Session) resolve(h session.Handle) (tool.Func, error) {
	if h.Source == subagentSource {
		return s.reattachSubagent(h), nil
	}
	return resolve(s.servers, s.workspace.Folder, h)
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
			if follow, why = s.resolve(h); why != nil {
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

// awaitReattached counts from now and not from the resume, since a server that
// was slow to start would have used up the time.
func (s *Session) awaitReattached(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, reattachWait)
	defer cancel()
	_ = s.await(ctx, func() bool {
		for _, c := range s.running {
			if c.unheard {
				return false
			}
		}
		return true
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		s.locked(func() {
			for _, c := range s.running {
				c.unheard = false // a silent server does not hold up every prompt
			}
		})
	}
}
