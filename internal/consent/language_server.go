package consent

import (
	"context"
	"errors"
	"strings"

	"github.com/belay/belay/internal/tools/lsp"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// LanguageServers decides whether a user's session and its subagents may use a language server.
type LanguageServers struct {
	user *Asker
	pool *lsp.Pool
	// cancelTurn cancels the model's open turn.
	cancelTurn func()

	// asking is held from the look at answers until the user's answer is in them, so
	// that edits side by side bring one request.
	asking  chan struct{}
	answers map[string]bool // by the spec's key
}

// NewLanguageServers takes the asker of the user's session.
func NewLanguageServers(user *Asker, pool *lsp.Pool, cancelTurn func()) *LanguageServers {
	return &LanguageServers{user: user, pool: pool, cancelTurn: cancelTurn, asking: make(chan struct{}, 1), answers: map[string]bool{}}
}

// LanguageServerTool returns the name under which rules know a language server as a tool.
func LanguageServerTool(name string) string { return "language_server__" + name }

// ProjectsLanguageServerTool must be allowed too, for a server whose program is among the project's packages.
const ProjectsLanguageServerTool = "language_server__from_project"

// Allows asks once for each server, and only while the user is there.
func (l *LanguageServers) Allows(ctx context.Context, spec lsp.Spec) bool {
	name := LanguageServerTool(spec.Name)
	needs := []tool.Need{{Access: tool.Use, Target: name}}
	if spec.IsProjects { // a yes to the user's own program is none to one that came with a repository
		needs = append(needs, tool.Need{Access: tool.Use, Target: ProjectsLanguageServerTool})
	}
	j, err := l.user.judge(ctx, needs...)
	if err != nil || j.Free() {
		return err == nil
	}
	select {
	case l.asking <- struct{}{}:
		defer func() { <-l.asking }()
	case <-ctx.Done():
		return false
	}
	if allowed, answered := l.answers[spec.Key()]; answered {
		return allowed
	}
	if l.pool.Runs(spec) { // the user has agreed in another session
		return true
	}
	if !l.user.opts.Front.IsWatched() {
		return false
	}
	c := card{name: name, allowed: "Allowed."}
	c.display.Title = "Start the language server " + strings.Join(append([]string{spec.Program}, spec.Command[1:]...), " ")
	err = l.user.showCard(ctx, c, func(ctx context.Context, call session.ToolCall) error {
		request := newRequest(session.PermitLanguageServer, call, j.Verdict)
		request.Reasons = []session.Reason{{
			Kind: session.ReasonRunsProjectCode, Subject: spec.Root,
			Text: "it finds the errors of each edit, and may run the code in " + spec.Root + " for that, outside any sandbox",
		}}
		return l.askWhileWatched(ctx, request)
	})
	if !errors.Is(err, context.Canceled) { // else a later edit asks again
		l.answers[spec.Key()] = err == nil
	}
	return err == nil && l.user.recheck(ctx, j) == nil
}

// askWhileWatched withdraws the request when the user leaves, or writes a message. Other requests wait
// for their return, but the work can go on without this one.
func (l *LanguageServers) askWhileWatched(ctx context.Context, request session.PermissionRequest) error {
	watched, stop := l.user.opts.Front.WhileWatched(ctx)
	defer stop()
	watched, stopWaiting := l.user.opts.Front.UntilUserWrites(watched)
	defer stopWaiting()
	switch err := l.user.ask(watched, request, ""); {
	case err == nil:
		return nil
	case watched.Err() != nil:
		return context.Canceled
	case errors.Is(err, context.Canceled): // the user has cancelled it, which ends the turn as for any request
		l.cancelTurn()
		return err
	}
	return errors.New("it was not started, so edits go on without its diagnostics")
}
