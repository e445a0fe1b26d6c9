package main

import (
	"fmt"
	"log/slog"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/belay/belay/acpserver"
	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/host"
	"github.com/belay/belay/internal/logging"
)

func acpCommand() *cobra.Command {
	var keepWorking bool
	cmd := &cobra.Command{
		Use:   "acp",
		Short: "Serve an editor on stdin and stdout, with the Agent Client Protocol",
		Example: `  belay acp --keep-working --mode edit
  belay acp --log-level trace --log-file /tmp/belay.log`,
		Args: cobra.NoArgs,
		RunE: withRegistry(func(cmd *cobra.Command, registry *engine.Registry, _ []string) error {
			if !cmd.Flags().Changed("keep-working") {
				_, settings, _ := loadSettings() // a session reports errors in them, where the editor shows that
				keepWorking = settings.KeepWorking
			}
			return serveEditor(cmd, registry, keepWorking)
		}),
	}
	cmd.Flags().BoolVar(&keepWorking, "keep-working", false, "let turns go on when the editor has gone, as the setting keepWorking does")
	login := loginCommand()
	login.Hidden, login.FParseErrWhitelist.UnknownFlags = true, true // it follows whatever flags the editor gives
	cmd.AddCommand(login)
	addModeFlag(cmd)
	login.Flags().AddFlagSet(cmd.Flags()) // an unknown flag would take the provider for its value
	return cmd
}

func serveEditor(cmd *cobra.Command, registry *engine.Registry, keepWorking bool) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
	defer stop()
	// Whatever a library prints must not land among the messages.
	stdout := os.Stdout
	os.Stdout = os.Stderr
	if keepWorking {
		conn, err := hostedClient(cmd, registry).StartHost()
		if err == nil {
			return host.Relay(ctx, conn, os.Stdin, stdout)
		}
		slog.Error("turns will end with the editor", "error", err)
		fmt.Fprintln(os.Stderr, "belay: turns will end with the editor:", err)
	}
	in, out := logging.TraceEditor(os.Stdin, stdout)
	return acpserver.Serve(ctx, (*agent.Agent)(registry), in, out)
}
