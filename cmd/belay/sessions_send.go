package main

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/paths"
)

func sendCommand() *cobra.Command {
	return &cobra.Command{
		Use: "send ID TEXT", Short: "Write to a session, and leave it at work", Args: cobra.MinimumNArgs(2),
		Long:              "Write to a session, and leave it at work. The message joins an open turn, or starts one in a host.\nA last - stands for stdin.",
		Example:           "  belay sessions send ID \"add a test too\" && belay sessions wait ID",
		ValidArgsFunction: oneArg(completeSessions),
		RunE:              withRegistry(sendToSession),
	}
}

func sendToSession(cmd *cobra.Command, registry *engine.Registry, args []string) error {
	ctx := cmd.Context()
	text, err := promptOf(ctx, args[1:])
	if err != nil {
		return err
	}
	if strings.TrimSpace(text) == "" {
		return usageError{errors.New("the message is empty")}
	}
	overview, info, err := findInOverview(ctx, registry, args[0])
	if err != nil {
		return err
	}
	if paths.IsGone(info.Dir) {
		return fmt.Errorf("the folder of session %s, %s, has gone; `belay chat %[1]s` moves the session to where you are", info.ID, info.Dir)
	}
	sessions := client.Client{Registry: registry, StartHost: func() (*net.UnixConn, error) {
		restart, err := overview.Restart(ctx, info.ID)
		if err != nil {
			return nil, err
		}
		if restart.Mode == "full" { // that was granted for other work
			restart.Mode = ""
		}
		return startHost(cmd, restart.Mode, restart.Variables...)
	}}
	s, err := sessions.Open(ctx, client.Options{ID: info.ID, Join: true, Frontend: frontend.Frontend{Show: printWarning}})
	if err != nil {
		return err
	}
	if err := errors.Join(s.Send(ctx, text), s.Leave()); err != nil {
		return err
	}
	fmt.Printf("%s has the message; `belay sessions show %[1]s` prints the reply\n", info.ID)
	tellRequests(ctx, registry, info.ID)
	return nil
}
