package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// A listedSession is a session with what it is doing.
type listedSession struct {
	session.Info
	State engine.Activity `json:"state"`
	// held is set if some process has it open.
	held bool
}

func listSessions(ctx context.Context, registry *engine.Registry, dir string) ([]listedSession, error) {
	tasks, err := registry.Tasks(ctx)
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
		if page, cursor, err = registry.Sessions(ctx, dir, cursor); err != nil {
			return nil, err
		}
		for _, info := range page {
			holder, err := registry.Holder(ctx, info.ID)
			if err != nil {
				return nil, err
			}
			state := engine.Idle
			if holder != nil {
				state = holder.Activity
			} else if hasTask[info.ID] {
				state = engine.Working
			}
			all = append(all, listedSession{info, state, holder != nil})
		}
	}
	return all, nil
}

func stopSessions(cmd *cobra.Command, registry *engine.Registry, ids []string) (err error) {
	ctx := cmd.Context()
	if slices.Equal(ids, []string{"all"}) {
		if ids, err = busySessions(ctx, registry); err != nil {
			return err
		}
		if len(ids) == 0 {
			fmt.Println("No session is at work.")
		}
	}
	for _, id := range ids {
		failed := client.Client{Registry: registry}.Stop(ctx, id)
		if errors.Is(failed, fault.ErrHeld) {
			failed = errors.Join(cancelTasksOf(ctx, registry, id), fmt.Errorf("only a host can be told to stop a turn, and %w", failed))
		}
		if failed == nil {
			fmt.Println(view.Line(id), "stopped")
		}
		err = errors.Join(err, failed)
	}
	return err
}

func busySessions(ctx context.Context, registry *engine.Registry) (ids []string, err error) {
	all, err := listSessions(ctx, registry, "")
	for _, s := range all {
		if s.State != engine.Idle {
			ids = append(ids, s.ID)
		}
	}
	return ids, err
}

func cancelTasksOf(ctx context.Context, registry *engine.Registry, id string) error {
	tasks, err := registry.Tasks(ctx)
	for _, t := range tasks {
		if t.Session == id && !t.State.Ended() {
			err = errors.Join(err, registry.CancelTask(ctx, t.ID))
		}
	}
	return err
}
