package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/ui/chat"
)

func chatCommand() *cobra.Command {
	var flags sessionFlags
	cmd := &cobra.Command{
		Use:   "chat [ID]",
		Short: "Hold a conversation in the terminal",
		Long: `Hold a conversation in the current folder, or join the session of this ID, also
while it is at work. Ctrl-D leaves, and the work goes on. /help lists the keys.
With --until, your first message is a goal.`,
		Example: `  belay chat
  belay chat --mode auto
  belay chat --worktree --until "make test"
  belay chat ID`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: oneArg(completeSessions),
		RunE:              withRegistry(flags.chat),
	}
	flags.add(cmd)
	return cmd
}

func (f *sessionFlags) chat(cmd *cobra.Command, registry *engine.Registry, args []string) error {
	if err := f.check(cmd, len(args) > 0); err != nil {
		return err
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) || os.Getenv("TERM") == "dumb" {
		return usageError{errors.New("a chat needs a full terminal on stdin and stdout; without one, use `belay run PROMPT`")}
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt) // in the chat, Ctrl-C is a key
	defer stop()
	var hostOutput hostStderr
	cmd.SetErr(&hostOutput)

	c := chat.New()
	opts := client.Options{Frontend: c.Frontend()}
	if len(args) > 0 {
		opts.ID, opts.Replay = args[0], true
	}
	return f.withSession(cmd, hostedClient(cmd, registry), opts, func(s *client.Session) error {
		hostOutput.muted.Store(true)
		outcome, err := c.Run(ctx, s)
		if err == nil && !s.IsUnused() {
			fmt.Printf("%s To come back: belay chat %s\n", leavingMessage(outcome), s.ID())
		}
		switch {
		case cmd.Context().Err() != nil:
			return exitTerminated
		case ctx.Err() != nil:
			return exitInterrupted
		}
		return explainLoss(err, s)
	})
}

func leavingMessage(o chat.Outcome) string {
	switch {
	case o.Waiting:
		return "The session waits for your answer."
	case o.Working:
		return "The work goes on."
	}
	return "The session is saved."
}

// hostStderr keeps a host's warnings, which are also in the log, from garbling a chat.
type hostStderr struct{ muted atomic.Bool }

func (m *hostStderr) Write(text []byte) (int, error) {
	if m.muted.Load() {
		return len(text), nil
	}
	return os.Stderr.Write(text)
}
