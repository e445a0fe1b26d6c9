package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/frontend"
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
	text := strings.Join(args[1:], " ")
	if strings.TrimSpace(text) == "" {
		return usageError{errors.New("the answer is empty")}
	}
	start, letters, isRequest := strings.Cut(strings.ToLower(strings.TrimSpace(args[0])), "-")
	overview, info, err := findInOverview(ctx, registry, start)
	if err != nil {
		return err
	}
	answer := extension.AnswerParams{Text: text}
	if isRequest {
		answer.Request = info.ID + "-" + letters
	}
	request, err := client.Client{Registry: registry}.Answer(ctx, info.ID, answer)
	if errors.Is(err, client.ErrNoHost) {
		return explainNoHost(ctx, overview, info.ID)
	}
	if err == nil {
		fmt.Printf("%s: %s\n", verdictOn(request, frontend.Reply(text)), view.Line(request.Title))
	}
	return err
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

func explainNoHost(ctx context.Context, overview engine.Overview, id string) error {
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

// tellRequests names what a session waits for, and reports whether it could.
func tellRequests(ctx context.Context, registry *engine.Registry, id string) bool {
	requests, _ := client.Client{Registry: registry}.Requests(ctx, id) // it is only a hint
	for _, r := range requests {
		fmt.Fprintf(os.Stderr, "belay: the session waits for you: %s\nbelay: `belay sessions show %s` says more, and `belay sessions answer %s yes` agrees\n", view.Line(r.Title), id, view.Line(r.ID))
	}
	return len(requests) > 0
}
