package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/ui/terminal"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

type runFlags struct {
	sessionFlags
	json, yes, trust bool
	detach, latest   bool
	resume           string
}

func runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run PROMPT [-]",
		Short: "Run one turn in the terminal",
		Long: `Run one turn in the current folder, or with --resume in that session's own.
The sessions are the same as the editor's.
The answer goes to stdout and progress to stderr. A PROMPT of - is read from stdin,
and a - after a PROMPT adds stdin to it.

With --until, the model works on until that command passes.
Exit codes: 0 done, 1 failed, 2 bad usage or settings, 3 stuck or stopped,
130 interrupted, 143 terminated.`,
		Example: `  belay run "why does the build fail?"
  belay run --continue "and now fix it"
  git diff | belay run "review this" -
  belay run --detach --worktree --mode auto --cost 10 --until "make test" "upgrade the dependencies"
  belay run '/tool builds__make {"target": "all"}'`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeFiles, // which a prompt may name
		RunE:              withRegistry(flags.run),
	}
	cmd.Flags().BoolVar(&flags.json, "json", false, "print each event as a line of JSON")
	cmd.Flags().BoolVarP(&flags.yes, "yes", "y", false, "allow every call that would ask for permission")
	cmd.Flags().BoolVar(&flags.trust, "trust", false, "trust the project's settings files as they are now")
	cmd.Flags().StringVar(&flags.resume, "resume", "", "go on with the session of this `ID`")
	cmd.Flags().BoolVarP(&flags.latest, "continue", "c", false, "go on with the newest session of this folder")
	cmd.Flags().BoolVar(&flags.detach, "detach", false, "start the turn in the background, and print the session's ID")
	completeFlag(cmd, "resume", completeSessions)
	flags.add(cmd)
	return cmd
}

func (f *runFlags) checkCombination() error {
	switch {
	case f.latest && f.resume != "":
		return errors.New("--continue and --resume both choose the session; give one of them")
	case f.detach && f.yes:
		return errors.New("--yes cannot answer for a detached turn; allow its calls with --mode, or answer them in `belay chat ID`")
	case f.detach && f.trust:
		return errors.New("--trust cannot answer for a detached turn; run `belay run --trust /mcp` first, or answer in `belay chat ID`")
	case f.detach && f.json:
		return errors.New("--json has no events to print with --detach; leave one out, or read the session later with `belay sessions export ID`")
	}
	return nil
}

func (f *runFlags) run(cmd *cobra.Command, registry *engine.Registry, args []string) (err error) {
	if err := f.checkCombination(); err != nil {
		return usageError{err}
	}
	if err := f.check(cmd, f.latest || f.resume != ""); err != nil {
		return err
	}
	if f.latest {
		if f.resume, err = newestSession(cmd.Context(), registry); err != nil {
			return err
		}
	}
	prompt, err := promptOf(cmd.Context(), args)
	if err != nil {
		return err
	}
	defer hintAtUnreadInput() // last, so that a slow writer has had time to write
	if f.detach {
		opts := client.Options{ID: f.resume, Frontend: frontend.Frontend{Show: printWarning, Unattended: true}}
		return f.withSession(cmd, hostedClient(cmd, registry), opts, func(s *client.Session) error { return startTurn(cmd.Context(), s, prompt) })
	}
	return f.runTurn(cmd, client.Client{Registry: registry}, prompt)
}

// runTurn sends the prompt, and prints the turn until it ends.
func (f *runFlags) runTurn(cmd *cobra.Command, sessions client.Client, prompt string) error {
	screen := terminal.NewScreen(os.Stdout, os.Stderr)
	defer screen.SetLive(nil)
	out := &runOutput{screen: screen, direct: map[string]bool{}, tasks: map[string]bool{}}
	front := f.frontend(out)
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return f.withSession(cmd, sessions, client.Options{ID: f.resume, Frontend: front, NoQuestions: front.Ask == nil}, func(s *client.Session) error {
		defer stop()
		out.begin(s.ID(), f.json)
		reply := s.Prompt(prompt)
		// Ctrl-C cancels as an editor would, and a second one ends belay at once.
		defer context.AfterFunc(interrupted, func() { stop(); s.Cancel() })()
		reason, err := reply.Wait(cmd.Context())
		if cmd.Context().Err() != nil { // SIGTERM leaves the tasks running
			err = s.Leave() // which shows the last events
		}
		return out.end(cmd.Context(), s.ID(), reason, interrupted.Err() != nil, explainLoss(err, s))
	})
}

func newestSession(ctx context.Context, registry *engine.Registry) (id string, err error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	page, _, err := registry.Sessions(ctx, dir, "")
	if err != nil {
		return "", err
	}
	if len(page) == 0 {
		return "", usageError{fmt.Errorf("%s has no session to continue; leave out --continue to start one", dir)}
	}
	// One without a title has had only commands, as after `belay run /undo` without --continue.
	return page[max(slices.IndexFunc(page, func(s session.Info) bool { return s.Title != "" }), 0)].ID, nil
}

// startTurn sends the prompt, and says how to follow its turn.
func startTurn(ctx context.Context, s *client.Session, prompt string) error {
	if err := s.Send(ctx, prompt); err != nil {
		return err
	}
	fmt.Println(s.ID())
	fmt.Fprintf(os.Stderr, "belay: working in the background; follow it with `belay chat %s`, or wait for it with `belay sessions wait %[1]s`\n", s.ID())
	return nil
}

func printWarning(r session.Record) {
	if notice, ok := r.Event.(session.Notice); ok && notice.Level == session.LevelWarning {
		fmt.Fprintln(os.Stderr, "belay:", view.Clean(notice.Text))
	}
}

func (f *runFlags) frontend(out *runOutput) frontend.Frontend {
	screen := out.screen
	front := frontend.Frontend{
		Show: out.show, Unattended: f.yes || !term.IsTerminal(int(os.Stdin.Fd())),
		Permit: func(_ context.Context, r session.PermissionRequest) (session.Decision, error) {
			flag := "--yes"
			switch r.Kind {
			case session.PermitTrust:
				flag = "--trust"
			case session.PermitPlan:
				flag = "going on with --continue and another --mode"
			}
			screen.Note(fmt.Sprintf("belay: refused %s, since there is no terminal to ask on; %s allows it", view.Line(r.Call.Title), flag))
			return session.Reject, errors.New("there is no terminal, so no one could be asked")
		},
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		asker := terminal.NewAsker(screen, os.Stdin)
		front.Permit, front.Ask = asker.Permit, asker.Ask
	}
	ask := front.Permit
	front.Permit = func(ctx context.Context, r session.PermissionRequest) (session.Decision, error) {
		if r.Kind == session.PermitTrust && f.trust || r.Kind != session.PermitTrust && r.Kind != session.PermitPlan && f.yes {
			return session.AllowOnce, nil
		}
		return ask(ctx, r)
	}
	return front
}
