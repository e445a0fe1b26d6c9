package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine"
)

// hostedClient returns a client whose sessions run in a host, and so outlive the command.
func hostedClient(cmd *cobra.Command, registry *engine.Registry) client.Client {
	return client.Client{Registry: registry, StartHost: func() (*net.UnixConn, error) { return startHost(cmd) }}
}

// withSession opens a session, uses it and leaves it. The flags of addOptionFlags also
// override what a resumed session has chosen.
func withSession(cmd *cobra.Command, sessions client.Client, opts client.Options, use func(*client.Session) error) (err error) {
	s, err := sessions.Open(cmd.Context(), opts)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, s.Leave()) }()
	for _, option := range []string{"model", "effort", "mode"} {
		if value, _ := cmd.Flags().GetString(option); value != "" {
			if err := s.SetOption(cmd.Context(), option, value); err != nil {
				return err
			}
		}
	}
	return use(s)
}

// explainLoss adds how to come back to an error which says that the session was lost.
func explainLoss(err error, s *client.Session) error {
	if lost := errors.Is(err, client.ErrReplaced) || errors.Is(err, client.ErrHostEnded); lost && !s.IsUnused() {
		return fmt.Errorf("%w; to go on here: belay chat %s", err, s.ID())
	}
	return err
}
