package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/session"
)

func continueCommand() *cobra.Command {
	return &cobra.Command{
		Use: "continue ID...|all", Short: "Carry on work that was cut off, as by a reboot", Args: cobra.MinimumNArgs(1),
		Long: `Carry on work that was cut off, in the background, each in its own folder and mode.
"all" means the sessions that ran in a host or have a goal.`,
		Example:           "  belay sessions continue all\n  belay sessions continue ID && belay sessions wait ID",
		ValidArgsFunction: eachArg(completeSessions),
		RunE:              withRegistry(continueSessions),
	}
}

func continueSessions(cmd *cobra.Command, registry *engine.Registry, ids []string) error {
	ctx := cmd.Context()
	overview, err := registry.Overview(ctx)
	if err != nil {
		return err
	}
	if slices.Equal(ids, []string{"all"}) {
		if ids, err = cutOffSessions(ctx, overview); len(ids) == 0 && err == nil {
			fmt.Println("No session was cut off.")
		}
	}
	return errors.Join(err, forEachSession(ctx, registry, ids, func(info session.Info) error {
		return continueSession(cmd, registry, overview, info.ID)
	}))
}

// cutOffSessions leaves out a turn that has ended with its editor or its terminal, as its user may have meant it to.
func cutOffSessions(ctx context.Context, overview engine.Overview) (ids []string, err error) {
	all, err := overview.List(ctx, "")
	for _, s := range all {
		if s.Outcome != session.OutcomeCutOff || s.IsOpen {
			continue
		}
		restart, failed := overview.Restart(ctx, s.ID)
		if err = errors.Join(err, failed); failed == nil && restart.IsWanted {
			ids = append(ids, s.ID)
		}
	}
	return ids, err
}

func continueSession(cmd *cobra.Command, registry *engine.Registry, overview engine.Overview, id string) error {
	ctx := cmd.Context()
	s, err := overview.Summary(ctx, id)
	switch {
	case err != nil:
		return err
	case s.Outcome != session.OutcomeCutOff:
		fmt.Println(id, "was not cut off, so there is nothing to carry on")
		return nil
	case s.IsOpen:
		return fmt.Errorf("session %s is open in another belay; write to it there, or close it first", id)
	case paths.IsGone(s.Dir):
		return fmt.Errorf("session %s cannot go on, since its folder %s has gone; `belay sessions stop %[1]s` gives it up", id, s.Dir)
	}
	restart, err := overview.Restart(ctx, id)
	if err != nil {
		return err
	}
	sessions := client.Client{Registry: registry, StartHost: func() (*net.UnixConn, error) { return startHost(cmd, restart.Mode, restart.Variables...) }}
	opened, err := sessions.Open(ctx, client.Options{ID: id, Join: true, Continue: true, Frontend: frontend.Frontend{Show: printWarning, Unattended: true}})
	if err == nil {
		err = opened.Leave()
	}
	if err == nil {
		s, err = overview.Summary(ctx, id)
	}
	switch {
	case err != nil:
		return fmt.Errorf("session %s: %w", id, err)
	case s.Outcome == session.OutcomeFailed:
		report, err := overview.Wait(ctx, s.Info, func(engine.Activity) {})
		return errors.Join(fmt.Errorf("session %s has failed: %s", id, report.Why), err)
	}
	fmt.Println(id, "goes on")
	return nil
}
