package consent

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// This file has the requests that arise while a call runs.

// Connection decides whether a sandboxed command may connect to a host and port.
func (a *Asker) Connection(ctx context.Context, address string) error {
	c := card{name: "connect", display: session.Display{Title: "Connect to " + address}, allowed: "Allowed."}
	return a.showCard(ctx, c, func(ctx context.Context, call session.ToolCall) error {
		return a.authorize(ctx, session.PermitConnection, call, whyNotConnected, connection(address))
	})
}

// AllowsConnection reports whether the rules let a command connect without a request.
// It fails if they refuse that.
func (a *Asker) AllowsConnection(address string) (bool, error) {
	verdict := a.opts.Policy().Judge(connection(address))
	return verdict.Free(), verdict.Refusal
}

func connection(address string) tool.Need {
	return tool.Need{Access: permission.Connect, Target: address}
}

func whyNotConnected(err error) error {
	if words, refused := errors.AsType[session.Refusal](err); refused {
		return errors.New(strings.TrimSpace("the user did not allow it; do not try it another way. " + string(words)))
	}
	return fmt.Errorf("the user could not be asked: %w", err)
}

// Keep decides whether a sandboxed command's changes to protected files may stay. refused is false if
// there was no answer.
func (a *Asker) Keep(ctx context.Context, changed []string) (refused bool, err error) {
	var needs []tool.Need
	files := filepath.Base(changed[0])
	if len(changed) > 1 {
		files += fmt.Sprintf(" and %d more", len(changed)-1)
	}
	display := session.Display{Title: "Keep the change to " + files + "?", Activity: session.Editing}
	for _, path := range changed {
		needs, display.Locations = append(needs, tool.Need{Access: permission.KeepChange, Target: path}), append(display.Locations, session.Location{Path: path})
	}
	refused = a.opts.Policy().Judge(needs...).Refusal != nil
	explain := func(err error) error {
		_, refused = errors.AsType[session.Refusal](err)
		return errors.New("the change was not allowed")
	}
	err = a.showCard(ctx, card{name: "keep", display: display, allowed: "Kept."}, func(ctx context.Context, call session.ToolCall) error {
		return a.authorize(ctx, session.PermitKeep, call, explain, needs...)
	})
	return refused, err
}

// Redirect decides whether the fetch tool may follow a redirect.
func (a *Asker) Redirect(ctx context.Context, shown session.Display, need tool.Need) error {
	c := card{name: "connect", display: shown, allowed: "Allowed."}
	return a.showCard(ctx, c, func(ctx context.Context, call session.ToolCall) error {
		return a.authorize(ctx, session.PermitRedirect, call, whyCallDidNotRun, need)
	})
}

// Sampling decides whether an MCP server may use the model. The request stands on the card
// of the server's running call, whose ID call has. Its name is the one that rules use.
func (a *Asker) Sampling(ctx context.Context, call session.ToolCall) error {
	return a.authorize(ctx, session.PermitSampling, call, whyCallDidNotRun, tool.Need{Access: tool.Use, Target: call.Name})
}

// authorize judges the needs, and asks if it must. explain words an error of [Asker.ask].
func (a *Asker) authorize(ctx context.Context, kind session.PermissionKind, call session.ToolCall, explain func(error) error, needs ...tool.Need) error {
	j, err := a.judge(ctx, needs...)
	if err != nil || j.Free() {
		return err
	}
	if err := a.ask(ctx, newRequest(kind, call, j.Verdict), ""); err != nil {
		return explain(err)
	}
	return a.recheck(ctx, j)
}
