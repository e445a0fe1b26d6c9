package command

import (
	"fmt"
	"slices"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// effects are what the model's calls did in a turn.
type effects struct {
	// ran are the calls that may have done more than read or edit.
	ran []session.ToolCall
	// fullyUndoable has those whose checkpoints hold all that they did.
	fullyUndoable map[string]bool
}

func effectsOf(events []session.Event) effects {
	calls, done := map[string]session.ToolCall{}, effects{fullyUndoable: map[string]bool{}}
	withoutSideEffects := []session.Activity{session.Reading, session.Searching, session.Thinking, session.Editing}
	for _, event := range events {
		switch e := event.(type) {
		case session.ToolCall:
			if !e.Direct {
				calls[e.ID] = e
			}
		case session.CallStarted:
			if call, ok := calls[e.Call]; ok && !slices.Contains(withoutSideEffects, call.Activity) && !e.ReadOnly {
				done.ran = append(done.ran, call)
			}
		case session.Checkpoint:
			done.fullyUndoable[e.Call] = e.Whole
		}
	}
	return done
}

func (done effects) describeLasting(lost map[string]error) (lines []string) {
	for _, call := range done.ran {
		title := plaintext.Line(view.Line(call.Title), 200)
		if err := lost[call.ID]; err != nil {
			lines = append(lines, fmt.Sprintf("Not taken back: %s, because %v", title, err))
		} else if !done.fullyUndoable[call.ID] {
			lines = append(lines, "May have lasting effects: "+title)
		}
	}
	return shortList(lines, "calls that may have lasting effects")
}
