package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/ui/terminal"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

type runFlags struct {
	json, yes, trust bool
	resume           string
}

func runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run PROMPT",
		Short: "Run one turn in the terminal",
		Long: `Run one turn in the current folder, on the same sessions as the editor's.
The answer goes to stdout and progress to stderr. A PROMPT of - is read from stdin.

Exit codes: 0 done, 1 failed, 2 bad usage or settings, 3 stopped by a limit or a
refusal, 130 interrupted, 143 terminated.`,
		Example: `  belay run "why does the build fail?"
  belay run --resume ID "and now fix it"
  belay run '/tool builds__make {"target": "all"}'`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeFiles, // which a prompt may name
		RunE:              withAgent(flags.run),
	}
	cmd.Flags().BoolVar(&flags.json, "json", false, "print each event as a line of JSON")
	cmd.Flags().BoolVarP(&flags.yes, "yes", "y", false, "allow every call that would ask for permission")
	cmd.Flags().BoolVar(&flags.trust, "trust", false, "trust the project's settings files as they are now")
	cmd.Flags().StringVar(&flags.resume, "resume", "", "go on with the session of this `ID`")
	cmd.Flags().String("model", "", "use this `provider/model`")
	cmd.Flags().String("effort", "", "reason at this `level`, such as low or high")
	completeFlag(cmd, "resume", completeSessions)
	completeFlag(cmd, "model", completeModels)
	completeFlag(cmd, "effort", completeWords("low", "medium", "high"))
	addModeFlag(cmd)
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, a *agent.Agent, args []string) error {
	prompt := strings.Join(args, " ")
	if prompt == "-" {
		var err error
		if prompt, err = readPrompt(cmd.Context()); err != nil {
			return err
		}
	}
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	screen := terminal.NewScreen(os.Stdout, os.Stderr)
	defer screen.SetLive(nil)
	out := &runOutput{screen: screen, direct: map[string]bool{}, tasks: map[string]bool{}}
	s, err := f.open(cmd, a, screen, out)
	if err != nil {
		return err
	}
	out.begin(s.ID(), f.json)
	turn, err := s.Send(cmd.Context(), session.Plain(prompt))
	if err != nil {
		f.discard(cmd.Context(), a, s)
		return err
	}
	// Ctrl-C cancels as an editor would, and a second one ends belay at once.
	// SIGTERM leaves the tasks running.
	defer context.AfterFunc(interrupted, func() { stop(); s.Cancel() })()
	defer context.AfterFunc(cmd.Context(), func() { _ = s.Detach(context.Background(), 0) })()
	reason, err := turn.Wait()
	out.noteOpenTasks(s.ID())
	switch {
	case err != nil:
		return err
	case cmd.Context().Err() != nil:
		return exitTerminated
	case reason == session.StopCancelled:
		return exitInterrupted
	case reason != session.StopDone:
		screen.Note("belay: the turn was stopped: " + string(reason))
		return exitStopped
	case out.failed.Load():
		return exitFailed
	}
	return nil
}

func (f *runFlags) open(cmd *cobra.Command, a *agent.Agent, screen *terminal.Screen, out *runOutput) (s *agent.Session, err error) {
	ctx := cmd.Context()
	opts := agent.SessionOptions{Frontend: f.frontend(screen)}
	opts.Frontend.Show = out.show
	if f.resume != "" {
		s, err = a.Resume(ctx, f.resume, opts)
	} else if opts.Dir, err = os.Getwd(); err == nil {
		s, err = a.NewSession(ctx, opts)
	}
	if err != nil {
		return nil, err
	}
	// The flags also override what a resumed session has chosen.
	for _, option := range []string{"model", "effort", "mode"} {
		if value, _ := cmd.Flags().GetString(option); value != "" {
			if err := s.SetOption(ctx, option, value); err != nil {
				f.discard(ctx, a, s)
				return nil, err
			}
		}
	}
	return s, nil
}

// discard keeps a session that never got a prompt out of the list.
func (f *runFlags) discard(ctx context.Context, a *agent.Agent, s *agent.Session) {
	if f.resume == "" {
		_ = a.Delete(ctx, s.ID())
	}
}

func (f *runFlags) frontend(screen *terminal.Screen) agent.Frontend {
	front := agent.Frontend{
		Permit: func(_ context.Context, r agent.PermissionRequest) (agent.Decision, error) {
			flag := "--yes"
			if r.Trust {
				flag = "--trust"
			}
			screen.Note(fmt.Sprintf("belay: refused %s, since there is no terminal to ask on; %s allows it", view.Line(r.Call.Title), flag))
			return agent.Reject, nil
		},
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		asker := terminal.NewAsker(screen, os.Stdin)
		front.Permit, front.Ask = asker.Permit, asker.Ask
	}
	ask := front.Permit
	front.Permit = func(ctx context.Context, r agent.PermissionRequest) (agent.Decision, error) {
		if r.Trust && f.trust || !r.Trust && f.yes {
			return agent.AllowOnce, nil
		}
		return ask(ctx, r)
	}
	return front
}
