package engine

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
)

// checkSettings fails if the user's settings have never been good, or a project's deny rules cannot be read, after another look at them.
func (e *engine) checkSettings() error {
	if e.scope.Env.Current().Err != nil {
		e.scope.Reload()
	}
	return e.scope.Env.Current().Err
}

// prepareTurn comes before a turn uses tools: it asks about untrusted settings, and starts the servers.
func (e *engine) prepareTurn(t *turns.Turn) error {
	if err := e.checkSettings(); err != nil {
		return err
	}
	e.askForTrust(t)
	if err := e.scope.Env.Current().Err; err != nil { // a slip may show only once its file is trusted
		return err
	}
	e.scope.Servers.Start()
	e.scope.Servers.Await(t.Context())
	e.warnOfUnmatched()
	e.scope.TellOfUnused()
	return nil
}

// askForTrust shows the user each project file that wants to start, grant or
// redirect something. It runs in a turn, where every editor shows a request.
func (e *engine) askForTrust(t *turns.Turn) {
	files, dirs := e.scope.Untrusted(), e.scope.Dirs
	if open := journal.Get(e.journal, e.turns.Model); len(files) == 0 || open != nil && open != t {
		return // a command leaves the asking to the open turn
	}
	for _, f := range files {
		if dirs.Trusts(f) || dirs.Refuses(f) { // another session has asked meanwhile
			continue
		}
		err := e.askAbout(t.Context(), f)
		if errors.Is(err, context.Canceled) {
			t.Cancel()
			return
		}
		if errors.Is(err, frontend.ErrUserWrote) { // the next turn asks again
			break
		}
		if err != nil {
			e.scope.Env.Decline(f)
		}
	}
	e.scope.Reload()
}

// askAbout asks whether to trust one file. Another program's is not there for belay, and so
// does not hold up a script's work once the script has left.
func (e *engine) askAbout(ctx context.Context, f config.ProjectFile) error {
	if !f.Foreign() || !e.scope.IsUnattended() {
		return e.consent.Trust(ctx, e.scope.Dirs, f)
	}
	watched, stop := e.front.WhileWatched(ctx)
	defer stop()
	err := e.consent.Trust(watched, e.scope.Dirs, f)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		e.scope.WarnOnce(f.WhatIsLeftOut() + " until you trust it; `belay run /mcp` asks.")
		return frontend.ErrCannotAsk
	}
	return err
}
