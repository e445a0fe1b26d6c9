package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine"
)

// hostedClient returns a client whose sessions run in a host, and so outlive the command.
func hostedClient(cmd *cobra.Command, registry *engine.Registry) client.Client {
	mode, _ := cmd.Flags().GetString("mode") // without the flag, the settings choose
	return client.Client{Registry: registry, StartHost: func() (*net.UnixConn, error) { return startHost(cmd, mode) }}
}

// sessionFlags are those that `belay run` and `belay chat` share.
type sessionFlags struct {
	until    string
	worktree bool
}

func (f *sessionFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.until, "until", "", "work on until this shell `command` passes")
	cmd.Flags().BoolVar(&f.worktree, "worktree", false, "work in a git worktree of the session's own, and not in your files")
	cmd.Flags().String("cost", "", "stop once this many more US `dollars` are spent")
	cmd.Flags().String("model", "", "use this `provider/model`")
	cmd.Flags().String("effort", "", "reason at this `level`, such as low or high")
	completeFlag(cmd, "until", cobra.NoFileCompletions)
	completeFlag(cmd, "cost", cobra.NoFileCompletions)
	completeFlag(cmd, "model", completeModels)
	completeFlag(cmd, "effort", completeWords("low", "medium", "high"))
	addModeFlag(cmd)
}

// check refuses an empty value, which an unset variable leaves. Work would then run without its check or its budget.
func (f *sessionFlags) check(cmd *cobra.Command, resumes bool) error {
	for _, name := range []string{"until", "cost"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return usageError{fmt.Errorf("--%s is empty", name)}
		}
	}
	if f.worktree && resumes {
		return usageError{errors.New("--worktree is for a new session; one that has a worktree keeps it without the flag")}
	}
	return nil
}

// open opens a session. The flags also override what a resumed one has chosen.
func (f *sessionFlags) open(cmd *cobra.Command, sessions client.Client, opts client.Options) (*client.Session, error) {
	if opts.ID != "" {
		info, err := findSession(cmd.Context(), sessions.Registry, opts.ID)
		if err != nil {
			return nil, err
		}
		opts.ID = info.ID
	}
	s, err := sessions.Open(cmd.Context(), opts)
	if err != nil {
		return nil, err
	}
	for _, option := range []string{"model", "effort", "mode", "cost"} {
		if value, _ := cmd.Flags().GetString(option); value != "" {
			if err := s.SetOption(cmd.Context(), option, value); err != nil {
				return nil, cmp.Or(err, s.Leave())
			}
		}
	}
	return s, nil
}

// withSession opens a session, uses it and leaves it.
func (f *sessionFlags) withSession(cmd *cobra.Command, sessions client.Client, opts client.Options, use func(*client.Session) error) (err error) {
	opts.Until, opts.Worktree = f.until, f.worktree
	s, err := f.open(cmd, sessions, opts)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, s.Leave()) }()
	return use(s)
}

// explainLoss adds how to come back to an error which says that the session was lost.
func explainLoss(err error, s *client.Session) error {
	if lost := errors.Is(err, client.ErrReplaced) || errors.Is(err, client.ErrHostEnded); lost && !s.IsUnused() {
		return fmt.Errorf("%w; to go on here: belay chat %s", err, s.ID())
	}
	return err
}
