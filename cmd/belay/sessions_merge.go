package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/internal/worktree"
)

func mergeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "merge ID|BRANCH", Short: "Merge the work of a worktree into your files", Args: cobra.ExactArgs(1),
		Long: `Merge the work of a session's worktree into the files of its project.
A subagent's BRANCH goes into the repository that holds the current folder.

Your uncommitted changes are kept. The index, HEAD and the stash stay as they are.
If there is a conflict, no file changes, and the exit code is 1.`,
		Example:           "  belay sessions wait ID && belay sessions merge ID\n  belay sessions merge belay/k3vq7ma2x",
		ValidArgsFunction: oneArg(completeSessions),
		RunE: func(cmd *cobra.Command, args []string) error {
			if strings.Contains(args[0], "/") { // no ID has a slash
				return mergeBranch(cmd.Context(), args[0])
			}
			return withRegistry(mergeSession)(cmd, args)
		},
	}
}

// mergeBranch must not open the store: the model runs it in the sandbox, which hides that.
func mergeBranch(ctx context.Context, branch string) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	merged, err := worktree.Merge(ctx, dir, branch)
	if err != nil {
		return err
	}
	fmt.Println(view.Clean(merged.String()))
	return nil
}

func mergeSession(cmd *cobra.Command, registry *engine.Registry, args []string) error {
	ctx := cmd.Context()
	overview, info, err := findInOverview(ctx, registry, args[0])
	if err != nil {
		return err
	}
	summary, err := overview.Summary(ctx, info.ID)
	if err != nil {
		return err
	}
	trees, err := registry.Worktrees(ctx)
	if err != nil {
		return err
	}
	text, err := trees.Merge(ctx, summary)
	if text != "" {
		fmt.Println(view.Clean(text))
	}
	return err
}
