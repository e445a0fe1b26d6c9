package main

import (
	"net"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/host"
)

// hostCommand is what startHost runs.
func hostCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "host", Short: "Keep sessions at work for the belay that starts it", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
			defer stop()
			ready := os.Stdout
			os.Stdout = os.Stderr
			mode, _ := cmd.Flags().GetString("mode")
			return host.Serve(ctx, engine.Options{Mode: mode}, ready)
		},
	}
	addModeFlag(cmd)
	return cmd
}

// startHost starts a host with this command's environment and log. Its sessions start in mode, unless that is empty.
// variables add to the environment.
func startHost(cmd *cobra.Command, mode string, variables ...string) (*net.UnixConn, error) {
	args := []string{"host"}
	if mode != "" {
		args = append(args, "--mode="+mode)
	}
	for _, name := range []string{"log-level", "log-file"} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed {
			args = append(args, "--"+name+"="+flag.Value.String())
		}
	}
	return host.Start(args, variables, cmd.ErrOrStderr())
}
