package main

import (
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/belay/belay/acpserver"
	"github.com/belay/belay/agent"
)

func acpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "acp",
		Short: "Serve an editor on stdin and stdout, with the Agent Client Protocol",
		Args:  cobra.NoArgs,
		RunE: withAgent(func(cmd *cobra.Command, a *agent.Agent, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
			defer stop()
			// Whatever a library prints must not land among the messages.
			out := os.Stdout
			os.Stdout = os.Stderr
			return acpserver.Serve(ctx, a, os.Stdin, out)
		}),
	}
	login := loginCommand()
	login.Hidden, login.FParseErrWhitelist.UnknownFlags = true, true // it follows whatever flags the editor gives
	cmd.AddCommand(login)
	addModeFlag(cmd)
	return cmd
}
