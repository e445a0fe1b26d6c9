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
	"github.com/belay/belay/session"
)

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
	return forEachSession(ctx, registry, ids, func(info session.Info) error {
		id := info.ID
		err := client.Client{Registry: registry}.Stop(ctx, id)
		if errors.Is(err, fault.ErrHeld) {
			return errors.Join(cancelTasksOf(ctx, registry, id), fmt.Errorf("only a host can be told to stop a turn, and %w", err))
		}
		if err == nil {
			fmt.Println(id, "stopped")
		}
		return err
	})
}

func busySessions(ctx context.Context, registry *engine.Registry) (ids []string, err error) {
	all, err := listSessions(ctx, registry, "")
	for _, s := range all {
		if s.State != engine.Idle || s.HasTask {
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
