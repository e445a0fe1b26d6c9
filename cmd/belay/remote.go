package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/host/remote"
)

// openInHolder takes a session over in the host that holds it. It returns nil if none does.
func openInHolder(ctx context.Context, a *agent.Agent, opts remote.Options) (*remote.Session, error) {
	if opts.ID == "" {
		return nil, nil
	}
	conn, err := dialHolder(ctx, a, opts.ID)
	if conn == nil {
		return nil, err
	}
	if opts.Dir, err = currentDir(ctx, a, opts.ID); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	s, err := remote.Open(ctx, conn, opts)
	if errors.Is(err, remote.ErrHostEnded) { // it was exiting
		return nil, nil
	}
	return s, err
}

// openInHost opens a session in the host that holds it, or else in a new one.
func openInHost(cmd *cobra.Command, a *agent.Agent, opts remote.Options) (*remote.Session, error) {
	s, err := openInHolder(cmd.Context(), a, opts)
	if s != nil || err != nil {
		return s, err
	}
	if opts.Dir, err = currentDir(cmd.Context(), a, opts.ID); err != nil {
		return nil, err
	}
	conn, err := startHost(cmd)
	if err != nil {
		return nil, err
	}
	return remote.Open(cmd.Context(), conn, opts)
}

// currentDir returns the folder to open a session from. A stored one, which has an ID,
// can also be opened from a folder that has been deleted.
func currentDir(ctx context.Context, a *agent.Agent, id string) (string, error) {
	dir, err := os.Getwd()
	if id == "" {
		return dir, err
	}
	info, err := a.Info(ctx, id)
	return cmp.Or(dir, info.Dir), err
}

// discardInHost keeps a session that never got a message out of the list.
func discardInHost(ctx context.Context, s *remote.Session) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = s.Discard(ctx) // at worst an empty session stays
}

// explainLoss adds the way back to an error that says that a session was lost.
func explainLoss(err error, id string) error {
	if errors.Is(err, remote.ErrReplaced) || errors.Is(err, remote.ErrHostEnded) {
		return fmt.Errorf("%w; to go on here: belay chat %s", err, id)
	}
	return err
}
