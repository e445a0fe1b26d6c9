package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/queue"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/view"
)

// operatorFlags belong to the commands that go to the store, and need no server.
type operatorFlags struct {
	file  string
	limit int
}

func operatorCommands() []*cobra.Command {
	var f operatorFlags
	list := &cobra.Command{
		Use: "list", Short: "List everyone's tasks, newest first", Args: cobra.NoArgs,
		Example: "  belay jobs list --config jobs.yaml",
		RunE:    f.withOperator(f.list),
	}
	list.Flags().IntVar(&f.limit, "limit", 50, "list at most this `number` of tasks")
	commands := []*cobra.Command{list, {
		Use: "log ID", Short: "Print what a task's command has printed so far", Args: cobra.ExactArgs(1),
		Example:           "  belay jobs log ID --config jobs.yaml",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.withOperator(printJobLog),
	}, {
		Use: "cancel ID", Short: "Cancel a task, whoever started it and wherever it runs", Args: cobra.ExactArgs(1),
		Example:           "  belay jobs cancel ID --config jobs.yaml",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.withOperator(cancelJob),
	}}
	for _, c := range commands {
		c.Flags().StringVar(&f.file, "config", "jobs.yaml", "the `file` that names the jobs")
		completeFlag(c, "config", completeFiles)
	}
	return commands
}

func (f *operatorFlags) withOperator(run func(context.Context, *queue.Operator, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		opts, err := f.options()
		if err != nil {
			return usageError{err}
		}
		operator, err := queue.OpenOperator(cmd.Context(), opts)
		if err != nil {
			return err
		}
		err = run(cmd.Context(), operator, args)
		if errors.Is(err, job.ErrNoTask) {
			err = fmt.Errorf("%w; give a whole ID from `belay jobs list`", err)
		}
		return errors.Join(err, operator.Close())
	}
}

// options name the store as `belay jobs serve` does for the same file.
func (f *operatorFlags) options() (opts queue.Options, err error) {
	dirs, err := config.HomeDirs("")
	if err != nil {
		return opts, err
	}
	opts.State = dirs.State
	if opts.JobServer, err = config.LoadJobs(f.file); err != nil {
		return opts, err
	}
	opts.Source, err = filepath.Abs(f.file)
	return opts, err
}

func (f *operatorFlags) list(ctx context.Context, operator *queue.Operator, _ []string) error {
	if f.limit < 1 {
		return usageError{errors.New("--limit must be at least 1")}
	}
	var found []store.Record
	for cursor := ""; len(found) <= f.limit; {
		page, next, err := operator.List(ctx, cursor)
		if err != nil {
			return err
		}
		found, cursor = append(found, page...), next
		if cursor == "" {
			break
		}
	}
	if len(found) == 0 {
		fmt.Println("No tasks.")
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tJOB\tPRINCIPAL\tMACHINE\tSTATE\tCREATED\tMESSAGE")
	for _, r := range found[:min(len(found), f.limit)] {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", jobCell(r.ID), jobCell(r.Tool), jobCell(r.Principal), jobCell(r.Machine),
			jobCell(jobState(r)), r.Created.Local().Format(time.DateTime), jobCell(r.Message))
	}
	err := table.Flush()
	if len(found) > f.limit {
		fmt.Fprintln(os.Stderr, "belay: there are older tasks: raise --limit to see them")
	}
	return err
}

func jobCell(text string) string {
	if line := view.Line(text); line != "" {
		return line
	}
	return "-"
}

// jobState adds the states "queued" and "error", which MCP's do not tell apart.
func jobState(r store.Record) string {
	switch {
	case r.Queued:
		return "queued"
	case r.Result != nil && r.Result.IsError:
		return "error"
	}
	return string(r.State)
}

func printJobLog(ctx context.Context, operator *queue.Operator, args []string) error {
	log, err := operator.Log(ctx, args[0])
	if err != nil {
		return err
	}
	defer log.Close()
	var out plainOutput
	if _, err := io.Copy(&out, log); err != nil {
		return fmt.Errorf("print the log: %w", err)
	}
	_, err = fmt.Print(redact.Terminal(out.stream.Flush()))
	return err
}

// plainOutput prints text without escapes or secrets, also those that span two writes.
type plainOutput struct{ stream redact.Stream }

func (o *plainOutput) Write(data []byte) (int, error) {
	_, err := fmt.Print(redact.Terminal(o.stream.Write(data)))
	return len(data), err
}

func cancelJob(ctx context.Context, operator *queue.Operator, args []string) error {
	r, late, err := operator.Cancel(ctx, args[0])
	switch {
	case err != nil:
		return err
	case late:
		fmt.Println(view.Line(r.ID+" "+r.Tool), "has ended already, as", jobCell(jobState(r)))
	default:
		fmt.Println(view.Line(r.ID+" "+r.Tool), "cancelled")
	}
	return nil
}
