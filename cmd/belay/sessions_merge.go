package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/internal/worktree"
)

func mergeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "merge BRANCH", Short: "Merge the work of a worktree into your files", Args: cobra.ExactArgs(1),
		Long: `Merge the work of a worktree into the files of the repository that holds the current folder.

Your uncommitted changes are kept. The index, HEAD and the stash stay as they are.
If there is a conflict, no file changes, and the exit code is 1.`,
		Example:           "  belay sessions merge belay/k3vq7ma2x",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return mergeBranch(cmd.Context(), args[0]) },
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
