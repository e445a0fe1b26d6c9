package engine

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
)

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
		err := e.consent.Trust(t.Context(), dirs, f)
		if errors.Is(err, context.Canceled) {
			t.Cancel()
			return
		}
		if err != nil {
			e.scope.Env.Decline(f)
		}
	}
	e.scope.Reload()
}
