package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// askForTrust shows the user each project file that wants to start, grant or
// redirect something. It runs in a turn, where every editor shows a request.
func askForTrust(e *Engine, t *turns.Turn) {
	files := e.Scope.Untrusted()
	if open := journal.Get(e.Journal, e.Turns.Model); len(files) == 0 || open != nil && open != t {
		return // a command leaves the asking to the open turn
	}
	for _, f := range files {
		if !e.Scope.Dirs.Trusts(f) && !e.Scope.Dirs.Refuses(f) { // another session may have asked meanwhile
			askAbout(e, t, f)
		}
		if t.Context().Err() != nil {
			return
		}
	}
	e.Scope.Reload()
}

func askAbout(e *Engine, t *turns.Turn, f config.ProjectFile) {
	text := string(plaintext.Decode(f.Data))
	call := session.ToolCall{ID: calls.NewID(), Name: "trust", Input: "{}", Direct: true, Private: true}
	call.Title, call.Locations = "Trust "+f.Path+"?", []session.Location{{Path: f.Path}}
	e.Journal.Update(func(tx *journal.Tx) { t.AddCall(tx, call) })
	decision, err := e.Front.Permit(t.Context(), frontend.PermissionRequest{
		Call: call, Trust: true, Diffs: []session.Diff{{Path: f.Path, New: text, Created: true}},
		Reasons: []string{"this file of the project can start programs, grant permissions, and send your keys and prompts to other addresses"},
	})
	_, saidNo := errors.AsType[frontend.Refusal](err)
	saidNo = saidNo || err == nil && decision == frontend.Reject
	switch {
	case t.Context().Err() != nil || errors.Is(err, context.Canceled):
		t.Cancel()
		return
	case saidNo && f.Foreign(): // it is there for another editor, so each session would ask
		err = e.Scope.Dirs.Refuse(f)
		if err == nil {
			err = fmt.Errorf("it is not trusted; to be asked again, change it or remove %s", e.Scope.Dirs.AnswerFile(f))
		}
	case err != nil || decision == frontend.Reject:
		err = errors.Join(errors.New("it is not trusted, so only what restricts belay applies"), err)
	default:
		err = e.Scope.Dirs.Trust(f)
	}
	result := tool.Text("Trusted, until the file changes.")
	if err != nil {
		result = calls.Failure(err)
		e.Scope.Env.Decline(f)
	}
	e.Journal.Update(func(tx *journal.Tx) { calls.Conclude(tx, call.ID, result) })
}
