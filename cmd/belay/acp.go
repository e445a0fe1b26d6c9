package main

import (
	"io"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/belay/belay/acpserver"
	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/logging"
)

func acpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "acp",
		Short: "Serve an editor on stdin and stdout, with the Agent Client Protocol",
		Example: `  belay acp --mode edit
  belay acp --log-level trace --log-file /tmp/belay.log`,
		Args: cobra.NoArgs,
		RunE: withAgent(func(cmd *cobra.Command, a *agent.Agent, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
			defer stop()
			// Whatever a library prints must not land among the messages.
			in, out := io.Reader(os.Stdin), io.Writer(os.Stdout)
			os.Stdout = os.Stderr
			if logging.Tracing() {
				in, out = io.TeeReader(in, logging.Lines("from editor")), io.MultiWriter(logging.Lines("to editor"), out)
			}
			return acpserver.Serve(ctx, a, in, out)
		}),
	}
	login := loginCommand()
	login.Hidden, login.FParseErrWhitelist.UnknownFlags = true, true // it follows whatever flags the editor gives
	cmd.AddCommand(login)
	addModeFlag(cmd)
	return cmd
}
