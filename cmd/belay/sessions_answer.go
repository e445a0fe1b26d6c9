package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

func answerCommand() *cobra.Command {
	return &cobra.Command{
		Use: "answer ID yes|always|no|TEXT", Short: "Answer what a session waits for", Args: cobra.MinimumNArgs(2),
		Long: `Answer what a session waits for. Other words than yes, always and no refuse a call, and tell the model what to do instead.
ID is the session's, or the request's own, which "belay sessions show" prints and which never fits a newer request.`,
		Example:           "  belay sessions answer ID yes\n  belay sessions answer ID \"use make clean instead\"",
		ValidArgsFunction: oneArg(completeSessions),
		RunE:              withRegistry(answerSession),
	}
}

func answerSession(cmd *cobra.Command, registry *engine.Registry, args []string) error {
	ctx := cmd.Context()
	text, err := joinWords("the answer", args[1:])
	if err != nil {
		return err
	}
	start, letters, isRequest := strings.Cut(strings.ToLower(strings.TrimSpace(args[0])), "-")
	info, err := findSession(ctx, registry, start)
	if err != nil {
		return err
	}
	answer := extension.AnswerParams{Text: text}
	if isRequest {
		answer.Request = info.ID + "-" + letters
	}
	request, err := client.Client{Registry: registry}.Answer(ctx, info.ID, answer)
	if errors.Is(err, client.ErrNoHost) {
		return explainNoHost(ctx, registry, info.ID)
	}
	if err == nil {
		fmt.Printf("%s: %s\n", verdictOn(request, frontend.Reply(text)), view.Line(request.Title))
	}
	return err
}

func joinWords(what string, words []string) (string, error) {
	text := strings.Join(words, " ")
	if strings.TrimSpace(text) == "" {
		return "", usageError{fmt.Errorf("%s is empty", what)}
	}
	return text, nil
}

// verdictOn says how a reply was taken, since a mistyped yes is a refusal.
func verdictOn(request extension.Request, reply frontend.Reply) string {
	if request.Permit == nil {
		return "Answered"
	}
	switch yes, hasWords := reply.YesOrNo(); {
	case yes:
		return "Allowed"
	case hasWords != nil:
		return "Refused, with your words for the model"
	}
	return "Refused"
}

func explainNoHost(ctx context.Context, registry *engine.Registry, id string) error {
	overview, err := registry.Overview(ctx)
	if err != nil {
		return err
	}
	switch s, err := overview.Summary(ctx, id); {
	case err != nil:
		return err
	case s.IsOpen:
		return fmt.Errorf("session %s is open in a belay that is no host, or on another machine, so it can be answered only there; the setting keepWorking gives an editor a host", id)
	case s.Outcome == session.OutcomeCutOff:
		return fmt.Errorf("session %s was cut off; after `belay sessions continue %[1]s` it asks again", id)
	}
	return fmt.Errorf("session %s waits for no answer; `belay sessions send` writes to it", id)
}

func sendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "send ID TEXT", Short: "Write to a session, and leave it at work", Args: cobra.MinimumNArgs(2),
		Long:              "Write to a session, and leave it at work. The message joins an open turn, or starts one in a host.",
		Example:           "  belay sessions send ID \"add a test too\" && belay sessions wait ID",
		ValidArgsFunction: oneArg(completeSessions),
		RunE:              withRegistry(sendToSession),
	}
	return cmd
}

func sendToSession(cmd *cobra.Command, registry *engine.Registry, args []string) error {
	ctx := cmd.Context()
	text, err := joinWords("the message", args[1:])
	if err != nil {
		return err
	}
	overview, err := registry.Overview(ctx)
	if err != nil {
		return err
	}
	info, err := overview.Find(ctx, args[0])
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
	fmt.Println(info.ID, "has the message")
	tellRequests(ctx, registry, info.ID)
	return nil
}

// tellRequests names what a session waits for, and reports whether it could.
func tellRequests(ctx context.Context, registry *engine.Registry, id string) bool {
	requests, _ := client.Client{Registry: registry}.Requests(ctx, id) // it is only a hint
	for _, r := range requests {
		fmt.Fprintf(os.Stderr, "belay: the session waits for you: %s\nbelay: `belay sessions show %s` says more, and `belay sessions answer %s yes` agrees\n", view.Line(r.Title), id, view.Line(r.ID))
	}
	return len(requests) > 0
}
