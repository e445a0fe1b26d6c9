package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/internal/worktree"
	"github.com/belay/belay/session"
)

type sessionsFlags struct {
	json bool
	dir  string
}

func (f *sessionsFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	cmd.Flags().StringVar(&f.dir, "dir", "", "list only those of this `folder`")
	completeFlag(cmd, "dir", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
}

// folder returns the absolute path that --dir names, or "".
func (f *sessionsFlags) folder() (string, error) {
	if f.dir == "" {
		return "", nil
	}
	return filepath.Abs(f.dir)
}

func sessionsCommand() *cobra.Command {
	var f sessionsFlags
	cmd := &cobra.Command{
		Use: "sessions", Short: "List and search sessions, and answer, wait for, merge, stop or delete them", Args: cobra.NoArgs, RunE: withRegistry(f.list),
		Long: "List and search sessions, and answer, wait for, merge, stop or delete them.\nThe start of an ID is enough.",
		Example: `  belay sessions --dir .
  belay sessions search stale cache
  belay sessions wait ID && belay sessions merge ID
  belay sessions export ID --format json > session.json`,
	}
	list := &cobra.Command{
		Use: "list", Short: "List sessions, newest first", Args: cobra.NoArgs,
		Example: "  belay sessions list --dir .\n  belay sessions list --json",
		RunE:    cmd.RunE,
	}
	remove := &cobra.Command{
		Use: "delete ID...", Short: "Delete sessions, and cancel their tasks", Args: cobra.MinimumNArgs(1),
		Example:           "  belay sessions delete ID",
		ValidArgsFunction: eachArg(completeSessions),
		RunE:              withRegistry(deleteSessions),
	}
	stop := &cobra.Command{
		Use: "stop ID...|all", Short: "End the turns and tasks of sessions, wherever they run", Args: cobra.MinimumNArgs(1),
		Example:           "  belay sessions stop ID\n  belay sessions stop all",
		ValidArgsFunction: eachArg(completeSessions),
		RunE:              withRegistry(stopSessions),
	}
	f.add(cmd)
	f.add(list)
	cmd.AddCommand(list, searchCommand(), renameCommand(), showCommand(), exportCommand(), answerCommand(), sendCommand(), waitCommand(), continueCommand(), mergeCommand(), stop, remove, pruneCommand())
	return cmd
}

func (f *sessionsFlags) list(cmd *cobra.Command, registry *engine.Registry, _ []string) error {
	dir, err := f.folder()
	if err != nil {
		return err
	}
	all, err := listSessions(cmd.Context(), registry, dir)
	if err != nil {
		return err
	}
	if f.json {
		return printJSON(all)
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "ID\tLAST USED\tSTATE\tOUTCOME\tENDED\tCOST\tFOLDER\tTITLE")
	for _, s := range all {
		outcome, ended := "-", "-"
		if s.Outcome != "" {
			outcome, ended = view.Line(string(s.Outcome)), s.Ended.Format(time.DateTime)
		}
		fmt.Fprintln(w, strings.Join([]string{
			s.ID, s.Updated.Format(time.DateTime), view.Line(string(s.State)), outcome, ended, view.Dollars(s.Cost), view.Line(s.Dir), view.Line(s.Title),
		}, "\t"))
	}
	return w.Flush()
}

func deleteSessions(cmd *cobra.Command, registry *engine.Registry, ids []string) error {
	return forEachSession(cmd.Context(), registry, ids, func(info session.Info) error {
		return deleteSession(cmd.Context(), registry, info, client.Client{Registry: registry}.Delete)
	})
}

// deleteSession calls remove, and says what is left of the session's worktree.
func deleteSession(ctx context.Context, registry *engine.Registry, info session.Info, remove func(ctx context.Context, id string) error) error {
	trees, err := registry.Worktrees(ctx)
	if err != nil {
		return err
	}
	checkout, unreadable := trees.Of(ctx, info)
	if err := remove(ctx, info.ID); err != nil || checkout == nil {
		return err
	}
	var left worktree.Outcome
	if unreadable == nil {
		left, unreadable = checkout.Save(ctx, checkout.Work) // all is saved already, so this only describes it
	}
	switch {
	case unreadable != nil && paths.Exists(checkout.Root):
		fmt.Printf("Its worktree stays in %s, because %s\n", view.Line(checkout.Root), view.Clean(unreadable.Error()))
	case unreadable == nil && (left.HasBranch() || left.Remarks() != ""):
		fmt.Println(view.Clean(left.String()))
	}
	return nil
}

func listSessions(ctx context.Context, registry *engine.Registry, dir string) ([]engine.Summary, error) {
	overview, err := registry.Overview(ctx)
	if err != nil {
		return nil, err
	}
	return overview.List(ctx, dir)
}

// findSession takes an ID, or the start of one.
func findSession(ctx context.Context, registry *engine.Registry, start string) (session.Info, error) {
	_, info, err := findInOverview(ctx, registry, start)
	return info, err
}

// findInOverview is findSession for a command that has more to ask about the session.
func findInOverview(ctx context.Context, registry *engine.Registry, start string) (engine.Overview, session.Info, error) {
	overview, err := registry.Overview(ctx)
	if err != nil {
		return overview, session.Info{}, err
	}
	info, err := overview.Find(ctx, start)
	return overview, info, err
}

// forEachSession acts on the session of each ID, or start of one. A failure does not keep it from the next.
func forEachSession(ctx context.Context, registry *engine.Registry, starts []string, act func(session.Info) error) (err error) {
	for _, start := range starts {
		info, failed := findSession(ctx, registry, start)
		if failed == nil {
			failed = act(info)
		}
		err = errors.Join(err, failed)
	}
	return err
}
