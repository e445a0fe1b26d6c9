package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/ui/chat"
)

type chatFlags struct {
	sessionFlags
	latest, resume bool
}

func chatCommand() *cobra.Command {
	var flags chatFlags
	cmd := &cobra.Command{
		Use:   "chat [ID] [PROMPT]",
		Short: "Hold a conversation in the terminal",
		Long: `Hold a conversation in the current folder, or join the session of this ID, also
while it is at work. Ctrl-D leaves, and the work goes on. /help lists the keys.
With --until, your first message is a goal.`,
		Example: `  belay chat
  belay chat "why does the build fail?"
  belay chat -c
  belay chat -r
  belay chat --worktree --until "make test" "fix the failing test"
  belay chat ID`,
		ValidArgsFunction: oneArg(completeSessions),
		RunE:              withRegistry(flags.chat),
	}
	cmd.Flags().BoolVarP(&flags.latest, "continue", "c", false, "go on with the newest session of this folder")
	cmd.Flags().BoolVarP(&flags.resume, "resume", "r", false, "pick one of the recent sessions, unless an ID follows")
	flags.add(cmd)
	return cmd
}

func (f *chatFlags) chat(cmd *cobra.Command, registry *engine.Registry, args []string) (err error) {
	id, start, err := f.parse(cmd.Context(), registry, args)
	if err != nil {
		return err
	}
	if err := f.check(cmd, id != "" || start.Pick); err != nil {
		return err
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) || os.Getenv("TERM") == "dumb" {
		return usageError{errors.New("a chat needs a full terminal on stdin and stdout; without one, use `belay run PROMPT`")}
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt) // in the chat, Ctrl-C is a key
	defer stop()
	var hostOutput hostStderr
	cmd.SetErr(&hostOutput)

	c, err := chat.Open(ctx, chatSessions{cmd, &f.sessionFlags, registry}, client.Options{ID: id, Replay: id != "", Until: f.until, Worktree: f.worktree})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, c.Session().Leave()) }()
	hostOutput.muted.Store(true)
	outcome, err := c.Run(ctx, start)
	if err == nil && !c.Session().IsUnused() {
		fmt.Println(outcome.Farewell(c.Session().ID()))
	}
	switch {
	case cmd.Context().Err() != nil:
		return exitTerminated
	case ctx.Err() != nil:
		return exitInterrupted
	}
	return explainLoss(err, c.Session())
}

var (
	// mayBeID has enough letters that no word of a prompt starts an ID by chance.
	mayBeID = plaintext.LazyRegexp(`^(?i)[a-z2-7]{6,20}$`)
	// mustBeID is a whole ID or a request's, or has a digit between letters. If no session has it, it is no prompt either.
	mustBeID = plaintext.LazyRegexp(`^[a-z2-7]{20}(-\w+)?$|^[a-z2-7]{3,}[2-7][a-z][a-z2-7]{3,}$`)
)

// parse returns the session to open, which is "" for a new one, and what to do in it first.
func (f *chatFlags) parse(ctx context.Context, registry *engine.Registry, args []string) (id string, start chat.Start, err error) {
	switch {
	case f.latest && f.resume:
		err = usageError{errors.New("--continue and --resume both choose the session; give one of them")}
	case f.latest:
		id, err = newestSession(ctx, registry)
	case len(args) == 0:
		start.Pick = f.resume
	case f.resume || mustBeID().MatchString(args[0]):
		id, args = args[0], args[1:]
	case mayBeID().MatchString(args[0]):
		if _, err := findSession(ctx, registry, args[0]); !errors.Is(err, agent.ErrNotFound) {
			id, args = args[0], args[1:]
		}
	}
	if start.Prompt = strings.Join(args, " "); len(args) > 0 && strings.TrimSpace(start.Prompt) == "" {
		err = usageError{errors.New("the prompt is empty")}
	}
	return id, start, err
}

// hostStderr keeps a host's warnings, which are also in the log, from garbling a chat.
type hostStderr struct{ muted atomic.Bool }

func (m *hostStderr) Write(text []byte) (int, error) {
	if m.muted.Load() {
		return len(text), nil
	}
	return os.Stderr.Write(text)
}
