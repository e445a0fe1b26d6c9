package main

import (
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/engine"
)

func waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "wait ID", Short: "Wait until a session's work has ended, and print its report", Args: cobra.ExactArgs(1),
		Long: `Wait until a session's work has ended, and print its report. The work is not disturbed.
Exit codes: 0 done, 1 failed or cut off, 3 stuck or stopped.`,
		Example:           "  belay sessions wait ID && belay sessions merge ID\n  belay sessions wait ID --json",
		ValidArgsFunction: oneArg(completeSessions),
		RunE:              withRegistry(waitForSession),
	}
	cmd.Flags().Bool("json", false, "print JSON")
	return cmd
}

func waitForSession(cmd *cobra.Command, registry *engine.Registry, args []string) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
	defer stop()
	overview, info, err := findInOverview(ctx, registry, args[0])
	if err != nil {
		return err
	}
	report, err := overview.Wait(ctx, info, func(now engine.Activity) {
		if now == engine.Waiting && !tellRequests(ctx, registry, info.ID) {
			fmt.Fprintln(os.Stderr, "belay: the session waits for you, where it is open")
		}
	})
	switch {
	case cmd.Context().Err() != nil:
		return exitTerminated
	case ctx.Err() != nil:
		return exitInterrupted
	case err != nil:
		return err
	}
	if asJSON, _ := cmd.Flags().GetBool("json"); !asJSON {
		fmt.Println(report)
	} else if err := printJSON(report); err != nil {
		return err
	}
	return exitFor(report.Outcome)
}
