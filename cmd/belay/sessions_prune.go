package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/ui/view"
)

type pruneFlags struct {
	olderThan string
	dryRun    bool
}

func pruneCommand() *cobra.Command {
	var f pruneFlags
	cmd := &cobra.Command{
		Use: "prune", Short: "Delete the sessions that have not been used for some time", Args: cobra.NoArgs,
		Long:    "Delete the sessions that have not been used for some time. One that is open, or has a running task, stays.",
		Example: "  belay sessions prune --dry-run\n  belay sessions prune --older-than 90d",
		RunE:    withRegistry(f.prune),
	}
	cmd.Flags().StringVar(&f.olderThan, "older-than", "30d", "the `age` from which a session goes, such as 12h, 30d or 8w")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "only list what would be deleted")
	completeFlag(cmd, "older-than", completeWords("7d", "30d", "90d"))
	return cmd
}

func parseAge(text string) (time.Duration, error) {
	const day, century = 24 * time.Hour, 36500
	for suffix, days := range map[string]float64{"d": 1, "w": 7} {
		if number, ok := strings.CutSuffix(text, suffix); ok {
			if n, err := strconv.ParseFloat(number, 64); err == nil && n >= 0 {
				return time.Duration(min(n*days, century) * float64(day)), nil
			}
		}
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return age, nil
	}
	return 0, usageError{fmt.Errorf("%q is no age; write one such as 12h, 30d or 8w", text)}
}

func (f *pruneFlags) prune(cmd *cobra.Command, registry *engine.Registry, _ []string) error {
	ctx := cmd.Context()
	age, err := parseAge(f.olderThan)
	if err != nil {
		return err
	}
	all, err := listSessions(ctx, registry, "")
	if err != nil {
		return err
	}
	verb, count := "Deleted", 0
	if f.dryRun {
		verb = "Would delete"
	}
	for _, s := range all {
		if time.Since(s.Updated) < age || s.IsOpen || s.HasTask {
			continue
		}
		if !f.dryRun {
			if failed := deleteSession(ctx, registry, s.Info, registry.DeleteWithoutSweep); failed != nil {
				err = errors.Join(err, failed)
				continue
			}
		}
		count++
		fmt.Printf("%s %s  %s  %s\n", verb, s.ID, s.Updated.Format(time.DateOnly), view.Line(s.Title))
	}
	if count > 0 && !f.dryRun {
		err = errors.Join(err, registry.Sweep(ctx))
	}
	fmt.Printf("%s %d of %d sessions.\n", verb, count, len(all))
	return err
}
