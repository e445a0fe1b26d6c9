package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/ui/view"
)

func renameCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rename ID TITLE", Short: "Give a session a title, also while it is open", Args: cobra.MinimumNArgs(2),
		Example:           `  belay sessions rename ID "The stale cache"`,
		ValidArgsFunction: oneArg(completeSessions),
		RunE:              withRegistry(renameSession),
	}
}

func renameSession(cmd *cobra.Command, registry *engine.Registry, args []string) error {
	info, err := findSession(cmd.Context(), registry, args[0])
	if err != nil {
		return err
	}
	title, err := client.Client{Registry: registry}.Rename(cmd.Context(), info.ID, strings.Join(args[1:], " "))
	if err != nil {
		return err
	}
	fmt.Printf("%s is now titled: %s\n", info.ID, view.Line(title))
	return nil
}
