package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// A listedSession is a session with what it is doing.
type listedSession struct {
	session.Info
	State agent.Activity `json:"state"`
	// held is set if some process has it open.
	held bool
}

func listSessions(ctx context.Context, a *agent.Agent, dir string) ([]listedSession, error) {
	tasks, err := a.Tasks(ctx)
	if err != nil {
		return nil, err
	}
	hasTask := map[string]bool{}
	for _, t := range tasks {
		hasTask[t.Session] = hasTask[t.Session] || !t.State.Ended()
	}
	all := []listedSession{}
	for cursor, more := "", true; more; more = cursor != "" {
		var page []session.Info
		if page, cursor, err = a.Sessions(ctx, dir, cursor); err != nil {
			return nil, err
		}
		for _, info := range page {
			holder, err := a.Holder(ctx, info.ID)
			if err != nil {
				return nil, err
			}
			state := agent.Idle
			if holder != nil {
				state = holder.Activity
			} else if hasTask[info.ID] {
				state = agent.Working
			}
			all = append(all, listedSession{info, state, holder != nil})
		}
	}
	return all, nil
}

func stopSessions(cmd *cobra.Command, a *agent.Agent, ids []string) (err error) {
	ctx := cmd.Context()
	if slices.Equal(ids, []string{"all"}) {
		if ids, err = busySessions(ctx, a); err != nil {
			return err
		}
		if len(ids) == 0 {
			fmt.Println("No session is at work.")
		}
	}
	for _, id := range ids {
		failed := client.Client{Agent: a}.Stop(ctx, id)
		if errors.Is(failed, fault.ErrHeld) {
			failed = errors.Join(cancelTasksOf(ctx, a, id), fmt.Errorf("only a host can be told to stop a turn, and %w", failed))
		}
		if failed == nil {
			fmt.Println(view.Line(id), "stopped")
		}
		err = errors.Join(err, failed)
	}
	return err
}

func busySessions(ctx context.Context, a *agent.Agent) (ids []string, err error) {
	all, err := listSessions(ctx, a, "")
	for _, s := range all {
		if s.State != agent.Idle {
			ids = append(ids, s.ID)
		}
	}
	return ids, err
}

func cancelTasksOf(ctx context.Context, a *agent.Agent, id string) error {
	tasks, err := a.Tasks(ctx)
	for _, t := range tasks {
		if t.Session == id && !t.State.Ended() {
			err = errors.Join(err, a.CancelTask(ctx, t.ID))
		}
	}
	return err
}
