package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/logging"
	"github.com/belay/belay/jobs"
)

func jobsCommand() *cobra.Command {
	var file, address string
	serve := &cobra.Command{
		Use:   "serve",
		Short: "Offer the commands of a jobs.yaml to MCP clients, as durable tasks",
		Example: `  belay jobs serve --config jobs.yaml
  belay jobs serve --config jobs.yaml --listen :9000`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
			defer stop()
			if address != "" && !wantsOnlyErrors(cmd) {
				logging.ShowInfo(os.Stderr)
			}
			server, err := jobs.Open(ctx, jobs.Options{File: file})
			if err != nil {
				return err
			}
			err = serveJobs(ctx, server, address)
			stop() // a second Ctrl-C does not wait for the jobs
			return errors.Join(err, server.Close(context.WithoutCancel(ctx)))
		},
	}
	serve.Flags().StringVar(&file, "config", "jobs.yaml", "the `file` that names the jobs")
	serve.Flags().StringVar(&address, "listen", "", "serve streamable HTTP on this `[host]:port`, and not stdio")
	completeFlag(serve, "config", completeFiles)
	cmd := &cobra.Command{
		Use: "jobs", Short: "Turn slow commands into durable MCP tasks", Example: serve.Example, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }, // without RunE, cobra lets a mistyped subcommand succeed
	}
	cmd.AddCommand(serve)
	cmd.AddCommand(operatorCommands()...)
	return cmd
}

// wantsOnlyErrors reports whether the user has asked for less than the default level.
func wantsOnlyErrors(cmd *cobra.Command) bool {
	return strings.EqualFold(strings.TrimSpace(cmd.Flag("log-level").Value.String()), "error")
}

func serveJobs(ctx context.Context, server *jobs.Server, address string) error {
	if address == "" {
		return server.Serve(ctx, os.Stdin, os.Stdout)
	}
	l, err := server.Listen(ctx, address)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "belay: serving jobs at http://%s/mcp\n", l.Addr())
	return server.ServeListener(ctx, l)
}
