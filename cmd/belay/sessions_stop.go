package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/fault"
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
	// All are stopped at once, so that a host that does not answer keeps no other at work.
	var stopping sync.WaitGroup
	errs := make([]error, len(ids))
	for i, start := range ids {
		stopping.Go(func() { errs[i] = stopSession(ctx, registry, start) })
	}
	stopping.Wait()
	return errors.Join(errs...)
}

func stopSession(ctx context.Context, registry *engine.Registry, start string) error {
	info, err := findSession(ctx, registry, start)
	if err != nil {
		return err
	}
	switch err := (client.Client{Registry: registry}).Stop(ctx, info.ID); {
	case errors.Is(err, fault.ErrHeld):
		return errors.Join(cancelTasksOf(ctx, registry, info.ID), fmt.Errorf("only a host can be told to stop a turn, and %w", err))
	case err != nil:
		return fmt.Errorf("session %s: %w", info.ID, err)
	}
	fmt.Println(info.ID, "stopped")
	return nil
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
