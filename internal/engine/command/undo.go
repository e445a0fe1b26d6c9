package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

func undo(e *engine.Engine, t *turns.Turn, _ string) (string, error) {
	if err := e.Journal.Log().Flush(); err != nil {
		return "", err
	}
	records, err := e.Store.Records(t.Context(), e.ID)
	events := fold.LastTurn(records)
	if err != nil || events == nil {
		return "There is no turn to undo.", err
	}
	changes, lasting := effects(events)
	lines := []string{"Undone: " + view.Line(session.TextOf(events[0].(session.Prompt).Content))}
	// Files first: after a crash in between, /undo finishes the same turn.
	for _, file := range e.Workspace.Undo(t.Context(), changes) {
		if file.Err != nil {
			lines = append(lines, fmt.Sprintf("Left as it is: %s, because %v", file.Path, file.Err))
		} else {
			lines = append(lines, "Restored: "+file.Path)
		}
	}
	for _, title := range lasting {
		lines = append(lines, "Cannot be taken back: "+view.Line(title))
	}
	if err := t.Context().Err(); err != nil {
		return "", err
	}
	return view.Fence(strings.Join(lines, "\n")), e.Journal.Commit(session.Undo{})
}

// effects sorts what the model's calls did into file changes, and the titles of
// the calls whose effects belay cannot see.
func effects(events []session.Event) (changes []session.FileChanged, lasting []string) {
	calls := map[string]session.ToolCall{}
	traceless := []session.Activity{session.Reading, session.Searching, session.Thinking, session.Editing}
	for _, event := range events {
		switch e := event.(type) {
		case session.ToolCall:
			if !e.Direct {
				calls[e.ID] = e
			}
		case session.CallStarted:
			if call, ok := calls[e.Call]; ok && !slices.Contains(traceless, call.Activity) {
				lasting = append(lasting, call.Title)
			}
		case session.FileChanged:
			if _, ok := calls[e.Call]; ok {
				changes = append(changes, e)
			}
		}
	}
	return changes, lasting
}
