package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/terminal"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

type tasksFlags struct {
	json   bool
	server string
}

func tasksCommand() *cobra.Command {
	var f tasksFlags
	cmd := &cobra.Command{
		Use:   "tasks",
		Short: "List, show, watch and cancel the tasks of all sessions",
		Long:  "List, show, watch and cancel the tasks of all sessions.\nAn ID is belay's or the server's, or the start of one.",
		Example: `  belay tasks
  belay tasks watch
  belay tasks cancel k3v
  belay tasks list --server builds`,
		Args: cobra.NoArgs,
		RunE: withRegistry(f.list),
	}
	list := &cobra.Command{
		Use: "list", Short: "List running tasks, and the newest ended ones", Args: cobra.NoArgs,
		Example: "  belay tasks list --json\n  belay tasks list --server builds",
		RunE:    withRegistry(f.list),
	}
	show := &cobra.Command{
		Use: "show ID", Short: "Show a task and its latest output", Args: cobra.ExactArgs(1),
		Example:           "  belay tasks show k3v",
		ValidArgsFunction: oneArg(completeTasks(true)),
		RunE:              withRegistry(f.show),
	}
	cancel := &cobra.Command{
		Use: "cancel ID...|all", Short: "Cancel tasks", Args: cobra.MinimumNArgs(1),
		Example:           "  belay tasks cancel k3v\n  belay tasks cancel all",
		ValidArgsFunction: eachArg(completeTasks(false, "all")),
		RunE:              withRegistry(f.cancel),
	}
	watch := &cobra.Command{
		Use: "watch [ID...]", Short: "Follow these or all running tasks to their end; fail if one does",
		Example:           "  belay tasks watch\n  belay tasks watch k3v && echo done",
		ValidArgsFunction: eachArg(completeTasks(false)),
		RunE:              withRegistry(watchTasks),
	}
	for _, c := range []*cobra.Command{cmd, list, show, cancel} {
		c.Flags().StringVar(&f.server, "server", "", "ask the MCP server of this `NAME`, also about tasks that belay did not start")
		completeFlag(c, "server", completeServers)
		if c != cancel {
			c.Flags().BoolVar(&f.json, "json", false, "print JSON")
		}
	}
	cmd.AddCommand(list, show, watch, cancel)
	return cmd
}

func (f *tasksFlags) all(ctx context.Context, registry *engine.Registry) (tasks []session.Task, err error) {
	if f.server == "" {
		return registry.Tasks(ctx)
	}
	err = registry.WithServer(ctx, f.server, func(c *mcp.Client) error {
		tasks, err = c.ListTasks(ctx)
		return err
	})
	return tasks, err
}

func (f *tasksFlags) one(ctx context.Context, registry *engine.Registry, id string) (task session.Task, err error) {
	if f.server == "" {
		return registry.Task(ctx, id)
	}
	err = registry.WithServer(ctx, f.server, func(c *mcp.Client) error {
		task, err = c.GetTask(ctx, id)
		return err
	})
	return task, err
}

// named returns the tasks of these IDs, or all running ones for none or "all".
func (f *tasksFlags) named(ctx context.Context, registry *engine.Registry, ids []string) ([]session.Task, error) {
	if len(ids) == 0 || slices.Equal(ids, []string{"all"}) {
		tasks, err := f.all(ctx, registry)
		return slices.DeleteFunc(tasks, func(t session.Task) bool { return t.State.Ended() }), err
	}
	tasks := make([]session.Task, len(ids))
	for i, id := range ids {
		var err error
		if tasks[i], err = f.one(ctx, registry, id); err != nil {
			return nil, err
		}
	}
	return tasks, nil
}

func (f *tasksFlags) list(cmd *cobra.Command, registry *engine.Registry, _ []string) error {
	tasks, err := f.all(cmd.Context(), registry)
	switch {
	case err != nil:
		return err
	case f.json:
		for i := range tasks {
			tasks[i].Handle.Detail = nil // it may hold an HTTP session's id
		}
		return printJSON(append([]session.Task{}, tasks...))
	case len(tasks) == 0:
		fmt.Println("No tasks.")
	default:
		fmt.Print(view.TaskTable(tasks, time.Now(), f.server == ""))
	}
	return nil
}

func (f *tasksFlags) show(cmd *cobra.Command, registry *engine.Registry, args []string) error {
	task, err := f.one(cmd.Context(), registry, args[0])
	if err != nil {
		return err
	}
	task.Handle.Detail = nil
	if f.json {
		return printJSON(task)
	}
	fmt.Print(view.TaskDetail(task, time.Now()))
	return nil
}

func (f *tasksFlags) cancel(cmd *cobra.Command, registry *engine.Registry, args []string) error {
	tasks, err := f.named(cmd.Context(), registry, args)
	if err == nil && len(tasks) == 0 {
		fmt.Println("No task is running.")
	}
	for _, t := range tasks {
		err = errors.Join(err, f.cancelOne(cmd.Context(), registry, t))
	}
	return err
}

func (f *tasksFlags) cancelOne(ctx context.Context, registry *engine.Registry, t session.Task) error {
	id, cancel := t.ID, registry.CancelTask
	if f.server != "" {
		id = t.Handle.TaskID
		cancel = func(ctx context.Context, id string) error {
			return registry.WithServer(ctx, f.server, func(c *mcp.Client) error { return c.CancelTask(ctx, id) })
		}
	}
	name := view.Line(id + " " + t.Title)
	if !t.State.Ended() {
		err := cancel(ctx, id)
		t, _ = f.one(ctx, registry, id) // a cancelled task may be forgotten at once
		if t.State != session.Completed && t.State != session.Failed {
			if err == nil {
				fmt.Println(name, "cancelled")
			}
			return err
		}
	}
	fmt.Println(name, "has ended already, as", view.Line(string(t.State)))
	return nil
}

func watchTasks(cmd *cobra.Command, registry *engine.Registry, args []string) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
	defer stop()
	tasks, err := new(tasksFlags).named(ctx, registry, args)
	if err != nil {
		return err
	}
	if len(tasks) == 0 {
		fmt.Println("No task is running.")
	}
	board := terminal.NewBoard(terminal.NewScreen(os.Stdout, os.Stdout))
	errs := make(chan error)
	for _, t := range tasks {
		go func() { errs <- registry.WatchTask(ctx, t.ID, board.Show) }()
	}
	clock := time.NewTicker(time.Second)
	defer clock.Stop()
	for left := len(tasks); left > 0; {
		select {
		case failed := <-errs:
			left, err = left-1, errors.Join(err, failed)
		case <-clock.C:
			board.Redraw()
		}
	}
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case err == nil && !board.AllCompleted():
		return exitFailed
	}
	return err
}

func printJSON(v any) error {
	out := json.NewEncoder(redact.TerminalJSON(os.Stdout))
	out.SetIndent("", "  ")
	if err := out.Encode(v); !isReaderGone(err) {
		return err
	}
	return nil // the command goes on to its own exit code
}
